"""`mixlab table`: what each column of a table costs."""
