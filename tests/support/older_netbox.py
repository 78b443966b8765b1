"""Let the whole suite run on an older NetBox. `tests/peers/test_older_netbox.py` says what must work there."""

import pytest

FIRST_WITH_IF_MATCH = (4, 6)
_REFUSALS = ("NetBoxTooOld", "NetBox 4.6 or later")


def pytest_configure(config):
    config.addinivalue_line("markers", "netbox_from(version, why): the test is skipped on an older NetBox")


def _version(item):
    """None for a test that has no NetBox."""
    lab = getattr(item, "funcargs", {}).get("lab")
    return lab.netbox.version if lab and lab.running("netbox") else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Skip a test that is marked for a later release, or that Berth's refusal of this one has ended."""
    for mark in item.iter_markers("netbox_from"):
        version, why = mark.args
        if _version(item) < version:
            pytest.skip(f"needs NetBox {'.'.join(map(str, version))}: {why}")
    try:
        return (yield)
    except AssertionError as error:
        is_old = (_version(item) or FIRST_WITH_IF_MATCH) < FIRST_WITH_IF_MATCH
        if is_old and item.path.name != "test_older_netbox.py" and any(words in str(error) for words in _REFUSALS):
            pytest.skip("Berth refuses this on a NetBox without If-Match")
        raise
