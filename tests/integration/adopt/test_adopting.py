"""A fleet of mixed origin is discovered and adopted. Then what `tenant_adopt` leaves, or warns of.

`make test` has one tenant of each origin, and `make soak` has 40 tenants.
"""

import base64
import json
import re
import secrets
from contextlib import contextmanager
from copy import deepcopy
from types import SimpleNamespace

import pytest

from tests.support import only_marks, site
from tests.support.brownfield import ORIGINS, brownfield
from tests.support.discovery import comments_in, hosts_in
from tests.support.fleet import serve
from tests.support.netbox import HASH, PATHS
from tests.support.playbook import run_playbook
from tests.support.saved_plans import apply_plan, make_plan, planned, troubles

MORE = "adopting changes more than marks: see docs/how-to/take-over.md"


def look(fleet):
    return SimpleNamespace(objects=fleet.objects(), records=fleet.records())


@contextmanager
def writing_nothing(fleet):
    since = {server: server.mark() for server in (fleet.cluster, fleet.lab.netbox)}
    yield
    assert fleet.cluster.writes(since=since[fleet.cluster]) == []
    assert fleet.lab.netbox.writes(fleet.prefix, since=since[fleet.lab.netbox]) == []


def items_of(variables):
    """The paths of a tenant's items, as the plan names them."""
    paths = []
    for variable, section in variables.items():
        key = variable.removeprefix("tenant_")
        paths += [key] if key in ("ingress", "argocd", "memcached") else [f"{key}.{name}" for name in section]
    return paths


@pytest.fixture(scope="module", params=[len(ORIGINS), pytest.param(40, marks=pytest.mark.soak)])
def story(request, lab, tmp_path_factory):
    """The commands of docs/how-to/adopt-a-fleet.md, with a look at both systems between them."""
    folder = tmp_path_factory.mktemp("adopting")
    found, plan = folder / "found.yml", folder / "plan.json"
    with brownfield(lab, f"t{secrets.token_hex(4)}", request.param) as fleet:

        def run(playbook, *args, **variables):
            result = run_playbook(lab, f"berth.infra.{playbook}", None, variables, args, fleet.environment())
            assert result.rc == 0, result.output
            return result.output

        told = SimpleNamespace(fleet=fleet, hosts=dict(fleet.hosts), before=look(fleet))
        marks = fleet.cluster.mark(), lab.netbox.mark()
        run("discover", discover_out=str(found))
        told.inventory = found.read_text()
        told.printed = run("onboard", "-i", found, "--check", tenant_adopt=True, tenant_plan_out=str(plan))
        told.plan = json.loads(plan.read_text())
        told.early_writes = [*fleet.cluster.writes(since=marks[0]), *lab.netbox.writes(fleet.prefix, since=marks[1])]
        run("onboard", "-i", found, tenant_adopt=True, tenant_plan=str(plan))
        told.after = look(fleet)
        kept = hosts_in(told.inventory)
        for name in fleet.named("kamaji"):
            del kept[name]["tenant_ingress"]  # It is left to Kamaji.
        told.next_plan = make_plan(kept, fleet.connection())
        yield told


@pytest.fixture
def brown(story):
    """The adopted fleet, for a test that adds tenants of its own."""
    return story.fleet


def test_discovering_and_planning_write_nothing(story):
    assert story.early_writes == []


def test_the_plan_says_beforehand_that_only_marks_change(story):
    assert {tenant["name"] for tenant in story.plan["tenants"]} == set(story.hosts)
    entries = [entry for tenant in story.plan["tenants"] for entry in tenant["entries"]]
    assert [entry for entry in entries if not entry.get("only_adopts")] == []
    assert f"Plan: {len(entries)} to adopt, only Berth's own marks change" in story.printed
    for name, variables in story.hosts.items():
        sections = sorted(entry["path"].partition(".")[0] for entry in planned(story.plan, name)["entries"])
        wanted = [] if story.fleet.origins[name] == "berth" else items_of(variables)
        assert sections == sorted(path.partition(".")[0] for path in wanted), name


def test_the_plan_leaves_kamajis_ingresses_to_it(story):
    left = {tenant["name"]: list(waits(tenant)) for tenant in story.plan["tenants"] if waits(tenant)}
    assert left == {name: ["ingress"] for name in story.fleet.named("kamaji")}
    assert story.printed.count("See docs/how-to/take-over.md.") >= len(left)


def test_adopting_changes_only_marks(story):
    before, after = story.before, story.after
    assert only_marks.differences(before.objects, after.objects, only_marks.plain_object) == {}
    assert only_marks.differences(before.records, after.records, only_marks.plain_record) == {}
    hashes = {url: row["custom_fields"][HASH] for url, row in before.records.items() if HASH in row["custom_fields"]}
    assert hashes == {url: after.records[url]["custom_fields"][HASH] for url in hashes}


def test_each_tenant_has_its_marks_and_no_longer_needs_the_setting(story):
    for url, row in story.after.records.items():
        if tenant := row.get("tenant"):
            assert f" tenant={tenant['name']} " in row["comments"], url
    marked = {obj["metadata"].get("labels", {}).get("berth.infra/tenant") for obj in story.after.objects.values()}
    assert marked - {None} == {name for name in story.hosts if story.fleet.origins[name] not in ("operator", "kamaji")}
    assert story.next_plan["result"] == "unchanged"


def test_the_oddities_are_listed_and_the_doubtful_ones_left_alone(story):
    comments = comments_in(story.inventory)
    for oddity, address in story.fleet.oddities.items():
        assert re.search(rf" {re.escape(address)}\b", comments), oddity
    [stray] = [url for url, row in story.before.records.items() if "-gone/" in row["description"]]
    assert story.after.records[stray] == story.before.records[stray]
    controlled = [
        path
        for path, obj in story.before.objects.items()
        if any(owner["kind"] != "IPAddressClaim" for owner in obj["metadata"].get("ownerReferences", ())[:1])
    ]
    assert len(controlled) > len(story.hosts)
    assert [
        path for path in controlled if story.after.objects[path]["metadata"] != story.before.objects[path]["metadata"]
    ] == []


def lines(plan, name):
    return {entry["path"]: entry for entry in planned(plan, name)["entries"]}


def waits(result):
    """The message of each item that is left to a controller."""
    return {each["path"]: each["msg"] for each in result.get("troubles", ()) if each["reason"] == "ControllerOwns"}


def test_the_plan_says_where_adopting_changes_more(brown):
    hosts = brown.add("hand", "arlon")
    hand, arlon = hosts
    hosts[hand]["tenant_pools"]["nodes"]["reuse_grace_period"] = 60
    [row] = brown.lab.netbox.items(PATHS["range"], tenant=hand)
    brown.lab.netbox.patch(row["url"], {"mark_populated": False})
    # Arlon copies an admin certificate into Argo CD, if the kubeconfig has one.
    entries = brown.cluster.items(f"/api/v1/namespaces/{brown.argocd}/secrets")
    [entry] = [each for each in entries if base64.b64decode(each["data"]["name"]).decode() == arlon]
    user, tls = (
        brown.cluster.config(cert=True)["users"][0]["user"],
        json.loads(base64.b64decode(entry["data"]["config"])),
    )
    pair = {"certData": user["client-certificate-data"], "keyData": user["client-key-data"]}
    config = json.dumps({"tlsClientConfig": tls["tlsClientConfig"] | pair})
    brown.cluster.patch(
        f"/api/v1/namespaces/argocd/secrets/{entry['metadata']['name']}", {"stringData": {"config": config}}
    )

    plan = make_plan(hosts, brown.connection(), tenant_adopt=True)
    more = {path: line for name in hosts for path, line in lines(plan, name).items() if not line.get("only_adopts")}
    assert {path: line["consequences"][0] for path, line in more.items()} == dict.fromkeys(
        ("netbox_ranges.lb", "pools.nodes", "argocd"), MORE
    )
    assert [change["option"] for change in more["netbox_ranges.lb"]["changes"]] == ["mark_populated"]
    assert [change["option"] for change in more["pools.nodes"]["changes"]] == ["reuse_grace_period"]
    assert "Argo CD connects with the token of argocd-manager" in more["argocd"]["consequences"]

    results = apply_plan(plan, hosts, brown.connection(), tenant_adopt=True)
    assert troubles(results) == {}
    assert [results[name]["plan"]["entries"] for name in hosts] == [planned(plan, name)["entries"] for name in hosts]


def test_what_a_controller_owns_is_left_to_it(brown):
    hosts = brown.add("operator", "arlon", "kamaji", "openstack", "provider")
    operator, arlon, kamaji, openstack, provider = hosts
    hosts[kamaji] = {"tenant_ingress": {"hostname": f"{kamaji}.k8s.example.test:443", "service": {"name": kamaji}}}
    hosts[openstack] = {"tenant_memcached": {"backend": "operator", "instances": {"memcached": {}}}}
    hosts[provider] = {"tenant_pool_claims": {"worker-0-eth0": {"pool": "nodes"}}}
    claims = hosts[operator]["tenant_netbox_addresses"]
    claims["renamed"] = claims.pop("api")  # The operator's resource is also known by its value.

    with brown.running("netbox-operator-system", "9a39d07a.netbox.dev"), brown.running("arlon", "d4242dee.arlon.io"):
        plan = make_plan(hosts, brown.connection(), tenant_adopt=True)
        with writing_nothing(brown):
            results = serve(hosts, brown.connection(), tenant_adopt=True)
    controllers = {
        operator: "netbox-operator, which is running",
        arlon: "Arlon, which is running",
        kamaji: f"TenantControlPlane {kamaji}",
        openstack: "OpenStackControlPlane openstack",
        provider: "Machine worker-0",
    }
    for name, controller in controllers.items():
        left = waits(planned(plan, name))
        assert sorted(left) == sorted(items_of(hosts[name]))
        assert all(controller in msg and "See docs/how-to/take-over.md." in msg for msg in left.values()), left
        assert (results[name]["status"], results[name]["reason"]) == ("waiting", "ControllerOwns")

    # With no Lease, Berth cannot tell whether Arlon runs. So the line names the resource.
    [_, hold] = lines(make_plan({arlon: hosts[arlon]}, brown.connection(), tenant_adopt=True), arlon)["argocd"][
        "consequences"
    ]
    assert hold.startswith(f"ClusterRegistration {arlon}/{arlon} still names it")


def test_an_account_that_may_not_list_the_operators_resources_does_not_take_them_for_gone(brown):
    [(name, variables)] = brown.add("operator").items()
    rules = brown.cluster.get(f"/apis/rbac.authorization.k8s.io/v1/clusterroles/berth-{brown.installation}")["rules"]
    today = brown.cluster.account("today", rules)
    earlier = brown.cluster.account("earlier", [rule for rule in rules if rule["apiGroups"] != ["netbox.dev"]])
    with brown.running("netbox-operator-system", "9a39d07a.netbox.dev"):
        for account, words in ((today, "still names it"), (earlier, "berth.infra.setup")):
            plan = make_plan({name: variables}, brown.connection(kubeconfig=account), tenant_adopt=True)
            assert [words in msg for msg in waits(planned(plan, name)).values()] == [True] * 3


@pytest.mark.parametrize("stranger", ["tenant", "installation"])
def test_nothing_is_taken_from_another_tenant_or_installation(brown, stranger):
    owner = brown.named("berth")[0]
    variables = deepcopy(brown.hosts[owner]) | {"tenant_namespace": owner}
    variables["tenant_ingress"]["name"] = variables["tenant_argocd"]["name"] = owner
    name = f"{owner}-copy" if stranger == "tenant" else owner
    connection = brown.connection(**{"installation": "another"} if stranger == "installation" else {})
    with writing_nothing(brown):
        result = serve({name: variables}, connection, tenant_adopt=True)[name]
    refusals = ["belongs to" in line for line in result["msg"].splitlines()]
    assert refusals == [True] * len(items_of(brown.hosts[owner])), result["msg"]


def test_an_absent_item_and_another_applications_service_are_not_adopted(brown):
    [(name, variables)] = brown.add("hand").items()
    absent = {"state": "absent"}
    site.add_load_balancer(brown.cluster, name, "sessions", "192.0.2.1")
    variables = {
        "tenant_netbox_prefixes": {"pods": variables["tenant_netbox_prefixes"]["pods"] | absent},
        "tenant_pool_claims": {"node-0": {"pool": "nodes"} | absent},
        "tenant_ingress": absent,
        "tenant_argocd": variables["tenant_argocd"] | absent,
        "tenant_memcached": {"backend": "native", "instances": {"sessions": {}}},
    }
    with writing_nothing(brown):
        result = serve({name: variables}, brown.connection(), tenant_adopt=True)[name]
    assert "is made for other pods" in result["msg"]


def test_of_two_tenants_that_pin_one_record_only_one_gets_it(brown):
    hosts = brown.add("kamaji", "kamaji")
    first, second = hosts
    del hosts[first]["tenant_netbox_addresses"]["api"]["tenant"]
    hosts[second] = hosts[first]
    for check in (True, False):
        results = serve(hosts, brown.connection(), check=check, tenant_adopt=True)
        assert [results[name]["reason"] for name in hosts] == ["Ready", "ValueTaken"]


def test_a_saved_plan_needs_the_setting_and_the_objects_that_it_was_made_for(brown):
    hosts = brown.add("provider", "provider", "kamaji")
    edited, untouched, taken = hosts
    plan = make_plan(hosts, brown.connection(), tenant_adopt=True)
    for result in apply_plan(plan, hosts, brown.connection()).values():
        assert (result["reason"], result["changed"]) == ("PlanChanged", False)
        assert "tenant_adopt" in result["msg"]

    pool = f"/apis/ipam.cluster.x-k8s.io/v1alpha2/namespaces/{edited}/inclusterippools/nodes"
    brown.cluster.patch(pool, {"spec": {"gateway": "192.0.2.1"}})
    serve({taken: hosts[taken]}, brown.connection(installation="another"), tenant_adopt=True)
    for is_first in (True, False):
        results = apply_plan(plan, hosts, brown.connection(), tenant_adopt=True)
        assert [results[name]["reason"] for name in hosts] == ["PlanChanged", "Ready", "PlanChanged"]
        assert [results[name]["changed"] for name in hosts] == [False, is_first, False]
    assert (
        results[untouched]["pool_claims"]["node-0"]["ip"] == hosts[untouched]["tenant_pool_claims"]["node-0"]["address"]
    )
