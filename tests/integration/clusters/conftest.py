from tests.support.pools import pool_account  # noqa: F401
