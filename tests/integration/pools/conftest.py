from tests.support.pools import pool_account, yard  # noqa: F401
