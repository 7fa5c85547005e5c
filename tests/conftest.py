from hypothesis import HealthCheck, settings

# Seeded, and without deadlines: an example may have to compile a model first.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
