"""Adoption loses nothing, and says what it changes."""

import pytest

from tests.support.pools import NODES, ok


@pytest.mark.parametrize(
    ("kind", "stored", "bare", "rest", "first"),
    [
        (
            "InClusterIPPool",
            NODES | {"excludedAddresses": ["10.30.0.2-10.30.0.9"], "addressReuseGracePeriodSeconds": 60},
            {"gateway": None},
            {"gateway": "10.30.0.1", "excluded_addresses": ["10.30.0.2-10.30.0.9"], "reuse_grace_period": 60},
            "10.30.0.10",
        ),
        (
            "InClusterPrefixPool",
            {"prefixes": ["fd00::/62"], "gateway": "fd00::1", "excludedPrefixes": ["fd00::/64"]},
            {"prefixes": ["fd00::/62"]},
            {"gateway": "fd00::1", "excluded_prefixes": ["fd00::/64"]},
            "fd00:0:0:1::",
        ),
    ],
)
def test_a_pool_is_adopted_only_with_all_its_settings(yard, kind, stored, bare, rest, first):
    before = yard.make(kind, "nodes", stored)
    for check in (True, False):
        refused = yard.pool(adopt=True, check=check, **bare)
        assert refused["reason"] == "AdoptionIncomplete" and all(f"{option}: " in refused["msg"] for option in rest)
    assert yard.get(kind, "nodes") == before
    assert not any("Adopting" in warning for warning in ok(yard.pool(adopt=True, **bare | rest)).get("warnings", ()))
    assert yard.pool(**bare | rest)["changed"] is False
    assert stored.items() <= yard.get(kind, "nodes")["spec"].items()
    assert yard.claim("a")["ip"] == first


def test_an_adoption_says_what_it_changes_and_from_whom_it_takes(yard):
    ok(yard.pool(excluded_addresses=["10.30.0.2-10.30.0.9"], part_of="acme"))
    ok(yard.claim("a", part_of="acme"))
    warnings = " ".join(ok(yard.pool(excluded_addresses=["10.30.0.2"], part_of="globex", adopt=True))["warnings"])
    assert "of tenant acme" in warnings and 'from ["10.30.0.2-10.30.0.9"] to ["10.30.0.2"]' in warnings
    assert "of tenant acme" in ok(yard.claim("a", part_of="globex", adopt=True))["warnings"][0]
    assert yard.get("IPAddress", "a")["metadata"]["labels"]["berth.infra/tenant"] == "globex"
    assert "warnings" not in yard.claim("a", part_of="globex", adopt=True)


def test_a_claim_says_that_it_takes_a_reservation(yard):
    ok(yard.pool())
    yard.make_address("a", "10.30.0.77")
    assert "reserved 10.30.0.77" in ok(yard.claim("a"))["warnings"][0]
    assert "warnings" not in yard.claim("a")
