from tests.support.netbox import claims_fixture  # noqa: F401
