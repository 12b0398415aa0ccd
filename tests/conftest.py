import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.builders")

settings.register_profile("compactview", deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("compactview")
