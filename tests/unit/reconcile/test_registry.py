"""Naming kinds, and the rights that follow from them."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.berth.infra.plugins.module_utils._reconcile import controllers


def names(kinds):
    return [controller.versions[0].name for controller in controllers.chosen(kinds)]


def test_the_larger_operators_kinds_are_served_only_when_named():
    assert {"OpenStackControlPlane", "TenantControlPlane"}.isdisjoint(names(None))
    assert names(["TenantControlPlane", "default"]) == [*names(None), "TenantControlPlane"]


@pytest.mark.parametrize("word", ["IPAddressClaim", "ipaddressclaims.ipam.cluster.x-k8s.io", " IPAddressClaim "])
def test_a_kind_is_named_as_for_kubectl(word):
    assert names([word]) == ["IPAddressClaim"]


def test_the_two_address_claims_are_told_apart_by_case_or_group():
    assert names(["IpAddressClaim"]) == names(["ipaddressclaims.netbox.dev"]) == ["IpAddressClaim", "IpAddress"]
    with pytest.raises(InvalidInput, match="two kinds"):
        names(["ipaddressclaims"])


def test_rights_follow_the_kinds_and_hold_no_wildcard():
    def resources(kinds):
        return {resource for rule in controllers.rules(kinds) for resource in rule["resources"]}

    assert "secrets" not in resources(["IPAddressClaim", "TenantControlPlane"])
    assert resources(["default"]) < resources(None) and "*" not in str(controllers.rules())
