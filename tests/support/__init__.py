import pytest

pytest.register_assert_rewrite("tests.support.api", "tests.support.server")
