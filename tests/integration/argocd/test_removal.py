"""What stops a removal, and the evidence that it needs."""

from ansible_collections.berth.infra.plugins.module_utils._argocd.api import CLUSTERS
from tests.support.argocd import context_for


def owned_by(context, tenant):
    (found,) = (each for each in CLUSTERS.owned(context) if each.tenant == tenant.name)
    return found


def test_applications_are_obstacles_unless_forced_or_generated(argo, tenant):
    argo.ensure(tenant, part_of=tenant.name)
    argo.add_application("by-hand", name=tenant.name)
    argo.add_application("from-a-set", generated=True, server=tenant.server)
    context, mark = context_for(**argo.connection), tenant.cluster.mark()
    found = owned_by(context, tenant)
    before = argo.secrets()

    refused, forced = CLUSTERS.obstacles(context, [found.removal, found.forced])
    assert (refused.reason, forced.status) == ("InUse", "absent")
    assert "by-hand" in refused.msg and "offboard_force" in refused.msg and "from-a-set" not in refused.msg
    assert argo.secrets() == before and tenant.cluster.requests(tenant.name, since=mark) == []

    argo.management.delete(f"{argo.applications}/by-hand")
    removed = argo.ensure(tenant, state="absent")
    assert "from-a-set" in removed["warnings"][0] and argo.secrets() == []
