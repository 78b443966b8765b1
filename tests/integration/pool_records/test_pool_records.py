"""``record_in_netbox`` against NetBox and an API server. tests/unit/pool_records has the single decisions."""

from ansible_collections.berth.infra.plugins.module_utils._audit import api as audit
from ansible_collections.berth.infra.plugins.module_utils._audit.model import Settings
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from tests.support.pool_records import ADDRESSES, Recorded, ready, recorded, tenant_fixture  # noqa: F401
from tests.support.pools import ok
from tests.support.proxy import Proxy
from tests.support.saved_plans import apply_plan, make_plan
from tests.support.short_plan import previewed_and_run

BOTH = {1: "gateway", 2: "a", 3: "b"}


def duplicates(tenant):
    hosts = [(name, own | {"tenant_connection": tenant.connection}) for name, own in tenant.hosts("ab").items()]
    findings = audit.inspect(Settings.parse({}), hosts, [tenant.name], Mode(), lambda: None).findings
    return [finding.subject for finding in findings if finding.kind == "duplicate" and tenant.name in finding.tenants]


def test_netbox_shows_what_the_pool_has_given_whoever_gave_it(tenant):
    lines = previewed_and_run(tenant.hosts("ab"), tenant.connection)[tenant.name]
    assert f"NetBox gets the record of {tenant.ip(2)}" in "\n".join(lines)
    assert tenant.records == BOTH
    uid = tenant.yard.get("InClusterIPPool", "nodes")["metadata"]["uid"]
    assert all(f" uid={uid} " in row["comments"] and row["address"].endswith("/28") for row in tenant.rows())

    tenant.yard.make_claim("machine")
    ok(tenant.reconcile())
    ok(tenant.claim_task("task"))
    assert tenant.records == BOTH | {4: "machine", 5: "task"}
    tenant.give_as_the_provider("provided", 9)
    assert ready(tenant.onboard())["changed"]
    assert tenant.records == BOTH | {4: "machine", 5: "task", 9: "provided"}
    assert not ready(tenant.onboard())["changed"]
    assert duplicates(tenant) == []

    tenant.lose("provided")
    tenant.yard.delete("IPAddressClaim", "machine")
    ok(tenant.reconcile())
    ok(tenant.claim_task("task", state="absent"))
    assert tenant.records == BOTH

    assert ready(tenant.offboard(check=True))["changed"] and tenant.records == BOTH
    ready(tenant.offboard())
    assert tenant.rows() == []


def test_a_listed_claim_that_lost_its_objects_gets_its_address_back_and_no_other_does(tenant):
    ready(tenant.onboard())
    tenant.lose("a")
    tenant.yard.make_claim("machine")
    ok(tenant.reconcile())
    assert ok(tenant.claim_task("task"))["ip"] == tenant.ip(5)
    ready(tenant.onboard("cab"))
    assert tenant.given == {2: "a", 3: "b", 4: "machine", 5: "task", 6: "c"}

    tenant.lose("a")
    ready(tenant.onboard("cb"))
    assert 2 not in tenant.records, "a claim that is neither there nor listed was released"


def test_a_lost_pool_gets_its_addresses_back_before_it_is_created(tenant):
    ready(tenant.onboard())
    for name in ("returns", "gone"):
        tenant.yard.make_claim(name)
        ok(tenant.reconcile())
    before = tenant.records
    tenant.lose()

    plan = make_plan(tenant.hosts("cba"), tenant.connection)
    with Proxy(tenant.yard.cluster) as proxy:
        ready(tenant.onboard("cba", via={"kubeconfig": proxy.kubeconfig}, check=True))
        assert proxy.writes == []
    ready(apply_plan(plan, tenant.hosts("cba"), tenant.connection)[tenant.name])
    assert tenant.records == before | {6: "c"} == tenant.given | {1: "gateway"}
    assert "ownerReferences" not in tenant.yard.get("IPAddress", "gone")["metadata"]

    tenant.yard.make_claim("returns")
    ok(tenant.reconcile())
    assert tenant.yard.get("IPAddressClaim", "returns")["status"]["addressRef"] == {"name": "returns"}
    ready(tenant.onboard("cba", tenant_prune=True))
    assert tenant.records == BOTH | {4: "returns", 6: "c"} == tenant.given | {1: "gateway"}


def test_after_a_restore_of_etcd_tenant_move_counts_the_pool_as_new(tenant):
    tenant.pool["gateway"] = None
    ready(tenant.onboard(""))
    tenant.give_as_the_provider("machine", 7)
    ok(tenant.reconcile())
    tenant.lose("machine")
    ready(tenant.onboard("", tenant_move=True))
    assert tenant.given == tenant.records == {7: "machine"}


def test_a_pool_gives_nothing_that_netbox_has_for_others_and_nothing_while_it_cannot_look(tenant):
    for number in (1, 2):
        tenant.netbox.post(ADDRESSES, {"address": f"{tenant.ip(number)}/28"})
    ready(tenant.onboard("a"))
    assert tenant.records == {3: "a"}
    assert tenant.yard.get("InClusterIPPool", "nodes")["spec"]["excludedAddresses"] == [tenant.ip(2)]

    with Proxy(tenant.netbox, lambda _: 403) as proxy:
        result = tenant.onboard("ab", via={"netbox_url": proxy.url})
    assert result["pool_claims"]["a"]["ip"] == tenant.ip(3)
    assert result["pool_claims"]["b"]["status"] == "failed" and tenant.given == {3: "a"}
