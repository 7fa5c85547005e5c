"""Between a model as a user gives it, and the record of it in a header."""
