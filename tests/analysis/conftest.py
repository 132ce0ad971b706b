import pytest

pytest.register_assert_rewrite("analysis.oracle", "analysis.oracle_logs")
