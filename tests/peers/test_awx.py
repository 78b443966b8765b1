"""Import awx/ into a live AWX, and run every template there.

BERTH_PEER_AWX is its URL, and BERTH_PEER_AWX_TOKEN an administrator's token. BERTH_PEER_AWX_CLI names awxkit's program
`awx`, and BERTH_PEER_AWX_IMAGE an execution environment with this checkout's collection. AWX's jobs must see this
machine's loopback and temporary files. Each run makes an organization, and leaves it there without its credentials.
"""

import json
import os
import re
import secrets
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from ansible_collections.berth.infra.plugins.module_utils._ingress.kinds import TENANT_CONTROL_PLANE
from tests.integration.awx.jobs import ASSETS, SHOWN_OF_AN_EVENT, TEMPLATES, key, questions
from tests.integration.tenants.test_secrecy import leaks
from tests.support import eventually, site
from tests.support.awx import Awx, Job
from tests.support.awx_project import Project, filled_in, import_file
from tests.support.fleet import Fleet, serve
from tests.support.ingress import control_plane, define, path, plane_path

URL = os.environ.get("BERTH_PEER_AWX")
TOKEN = os.environ.get("BERTH_PEER_AWX_TOKEN")
CLI = os.environ.get("BERTH_PEER_AWX_CLI")
IMAGE = os.environ.get("BERTH_PEER_AWX_IMAGE")
pytestmark = pytest.mark.skipif(not (URL and TOKEN and CLI and IMAGE), reason="BERTH_PEER_AWX does not name an AWX")

BEARER_TOKEN = "OpenShift or Kubernetes API Bearer Token"
ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
WORKFLOWS = "workflow_job_templates"


@pytest.fixture(scope="module")
def fleet(lab, tmp_path_factory):
    """Eight tenants in a cluster of their own. The first by name also has pools, Argo CD and memcached."""
    prefix = f"t{secrets.token_hex(5)}"
    with lab.scratch_cluster(controllers=False) as cluster:
        fleet = Fleet(lab, cluster, tmp_path_factory.mktemp("awx"), prefix, [lab.tenants["a"].server])
        pods = {"pods": {"parent_prefix": fleet.parents["prefix"], "prefix_length": 28}}
        for short in "bcdefgh":
            name = fleet.add_small(short, tenant_netbox_prefixes=pods)
            fleet.hosts[name]["tenant_ingress"]["ingress_class_name"] = "nginx"
            site.add_namespace(cluster, name)
        whole = fleet.add("a")
        yield fleet
    lab.tenants["a"].remove_namespace(whole)


@pytest.fixture(scope="module")
def project(fleet):
    """The shipped inventory with the fleet's tenants, and beside it the folder `clusters` for the inventory plugin."""
    project = Project(fleet.folder / "project")
    listed = project.read("inventory/hosts.yml")
    listed["all"]["vars"]["tenant_connection"]["installation"] = fleet.prefix
    listed["tenants"] = {"vars": {"tenant_namespace": "{{ inventory_hostname }}"}, "hosts": fleet.hosts}
    plugin = {
        "plugin": "berth.infra.clusters",
        "label_selector": "tier",
        "keyed_groups": [{"key": "berth_labels.tier", "prefix": "tier"}],
    }
    found = {
        "tenant_netbox_addresses": {"api": {"parent_prefix": fleet.parents["address"]}},
        "tenant_outputs": {"secret": "{{ berth_kubeconfig_secret.name }}", "note": "{{ berth_annotations.note }}"},
    }
    project.commit(
        {
            "inventory/hosts.yml": listed,
            "clusters/clusters.berth.yml": plugin,
            "clusters/group_vars/all.yml": listed["all"]["vars"],
            "clusters/group_vars/tenants.yml": found,
        }
    )
    return project


@pytest.fixture(scope="module")
def imported(fleet, project):
    """AWX after the first import."""
    awx = Awx(URL, TOKEN, fleet.prefix)
    try:
        import_all(fleet, project)
        yield awx
    finally:
        for credential in awx.own("credentials"):
            awx.delete(credential["url"])


@pytest.fixture(scope="module")
def setup_jobs(imported, fleet, lab):
    """Berth setup as Check and for real, with the cluster's roles after each."""
    cluster = fleet.management
    credentials = [
        add_cluster_credential(imported, "Administrator", cluster, cluster.token),
        imported.add_credential("NetBox", "Berth NetBox", url=lab.netbox.url, token=lab.netbox.token),
        imported.add_credential("Argo CD", "Berth Argo CD", url=cluster.server, token="unused", ca_cert=cluster.ca_pem),
    ]
    prompts = {"credentials": credentials, "extra_vars": {"setup_service_account": "berth-system/berth"}}
    ended = {}
    for job_type in ("check", "run"):
        job = imported.run("Berth setup", job_type=job_type, **prompts)
        ended[job_type] = job, cluster.get(f"{ROLES}/berth-{fleet.prefix}")
    return ended


@pytest.fixture(scope="module")
def ready(imported, setup_jobs, fleet):
    """AWX with everyday credentials: the token of the service account that Berth setup made."""
    request = {"spec": {"expirationSeconds": 7200}}
    issued = fleet.management.post("/api/v1/namespaces/berth-system/serviceaccounts/berth/token", request)
    cluster = add_cluster_credential(imported, "Everyday", fleet.management, issued["status"]["token"])
    netbox = imported.named("credentials", "NetBox")["id"]
    for template in imported.own("job_templates", not__name="Berth setup"):
        for credential in (cluster, netbox):
            imported.post(template["related"]["credentials"], id=credential)
    return imported


@pytest.fixture
def awx(ready, fleet):
    """Every test starts with tenants that hold nothing."""
    yield ready
    serve_here(fleet, *fleet.hosts, tenant_state="absent")


def import_all(fleet, project):
    done = import_file(CLI, URL, TOKEN, filled_in(IMAGE, fleet.prefix, project.url))
    assert done.returncode == 0, done.stdout + done.stderr


def add_cluster_credential(awx, name, cluster, token):
    inputs = {"host": cluster.server, "bearer_token": token, "verify_ssl": True, "ssl_ca_cert": cluster.ca_pem}
    return awx.add_credential(name, BEARER_TOKEN, **inputs)


def serve_here(fleet, *names, **variables):
    """Onboard or remove tenants without AWX."""
    hosts = {name: fleet.hosts[name] for name in names}
    results = serve(hosts, fleet.connection(installation=fleet.prefix), **variables)
    assert [result for result in results.values() if result["failed"]] == []


def holders(fleet):
    """The tenants that have an address in NetBox."""
    addresses = fleet.lab.netbox.items("ipam/ip-addresses/", parent=fleet.parents["address"])
    return sorted(address["description"].partition("/")[0] for address in addresses)


def address_of(job, tenant):
    return job["artifacts"][key(tenant)]["netbox_addresses"]["api"]["address"]


def schedules(awx):
    return awx.items("/api/v2/schedules/", unified_job_template__organization=awx.organization["id"])


def assert_whole_and_short(job):
    page = job.page()
    assert page.split() == job.output().split()
    assert len(page.splitlines()) < 120, page
    assert "warning" not in page.lower(), page


def test_awx_holds_what_the_file_says(imported):
    for plural in ("job_templates", WORKFLOWS):
        for wanted in ASSETS[plural]:
            stored = imported.named(plural, wanted["name"])
            plain = {field: value for field, value in wanted.items() if not isinstance(value, dict)}
            assert {field: stored[field] for field in plain} == plain
            assert imported.get(stored["related"]["survey_spec"]).get("spec", []) == questions(wanted)
    [source] = imported.items(imported.named("inventories", "Berth tenants")["related"]["inventory_sources"])
    for user in [source, *imported.own("job_templates")]:
        assert user["summary_fields"]["execution_environment"]["image"] == IMAGE
    assert [schedule["enabled"] for schedule in schedules(imported)] == [False] * 4


def test_a_second_import_makes_no_copies_and_keeps_attached_credentials(ready, fleet, project):
    def identities():
        plurals = ("projects", "inventories", "job_templates", WORKFLOWS)
        owned = [entry for plural in plurals for entry in ready.own(plural)]
        return {entry["url"] for entry in [*owned, *schedules(ready)]}

    before = identities()
    template = ready.patch(ready.named("job_templates", "Berth audit")["url"], timeout=7)

    import_all(fleet, project)

    assert identities() == before
    assert len(ready.items(ready.named("inventories", "Berth tenants")["related"]["inventory_sources"])) == 1
    assert len(ready.items(template["related"]["credentials"])) == 2
    assert ready.get(template["url"])["timeout"] == TEMPLATES["Berth audit"]["timeout"]


def test_setup_previews_and_then_makes_the_roles_of_the_inventorys_installation(setup_jobs, fleet):
    preview, role_after_preview = setup_jobs["check"]
    job, role = setup_jobs["run"]

    assert role_after_preview is None
    assert role["rules"]
    assert "changed=1" in preview.page() and 'cluster roles"' in preview.page()
    assert job["job_env"]["ARGOCD_URL"] == fleet.management.server
    assert_whole_and_short(preview)
    assert_whole_and_short(job)


def test_one_tenant_is_previewed_onboarded_and_offboarded(awx, fleet, lab):
    name = min(fleet.hosts)
    onboarding = {"limit": name, "extra_vars": {"tenant_fail_on_waiting": "false"}}
    offboarding = {"extra_vars": {"offboard_tenants": f"{name}\n", "offboard_force": "false"}}

    preview = awx.run("Berth onboard one", job_type="check", **onboarding)
    assert holders(fleet) == []

    made = awx.run("Berth onboard one", **onboarding)
    assert holders(fleet) == [name]
    assert address_of(made, name) in preview.page()
    token = fleet.registration(name)["config"]["bearerToken"]

    removal_preview = awx.run("Berth offboard", job_type="check", **offboarding)
    assert address_of(made, name) in removal_preview.page()
    assert holders(fleet) == [name]

    removal = awx.run("Berth offboard", **offboarding)
    assert holders(fleet) == []
    assert fleet.objects(name) == {}
    for job in (preview, made, removal_preview, removal):
        assert_whole_and_short(job)
        events = awx.items(job["related"]["job_events"])
        assert leaks(f"{events} {job['job_env']}", [token, lab.netbox.token]) == []


def test_four_slices_give_every_tenant_an_address_of_its_own(awx, fleet):
    slices = [job.wait() for job in awx.run("Berth onboard").slices()]

    assert sorted(job["job_slice_number"] for job in slices) == [1, 2, 3, 4]
    assert max(job["started"] for job in slices) < min(job["finished"] for job in slices)
    assert holders(fleet) == sorted(fleet.hosts)
    addresses = {address_of(job, name) for job in slices for name in fleet.hosts if key(name) in job["artifacts"]}
    assert len(addresses) == len(fleet.hosts)


def test_an_approved_onboarding_is_applied_as_the_page_showed_it(awx, fleet):
    workflow = awx.launch("Berth onboard reviewed", WORKFLOWS)
    approval = workflow.approval()
    plan = workflow.nodes()["plan"].wait()
    assert holders(fleet) == []

    approval.answer("approve")

    apply = workflow.wait().nodes()["apply"].wait()
    table = plan.page().partition("Show the plan")[2]
    shown = dict(re.findall(r"(\S+) +\+ netbox_addresses.api +(\S+)", table))
    assert shown == {name: address_of(apply, name) for name in fleet.hosts}
    assert list(shown) == sorted(shown)
    assert len(table) > SHOWN_OF_AN_EVENT
    assert holders(fleet) == sorted(fleet.hosts)
    assert_whole_and_short(plan)
    assert_whole_and_short(apply)


def test_a_denied_onboarding_applies_nothing(awx, fleet):
    name = max(fleet.hosts)
    workflow = awx.launch("Berth onboard reviewed", WORKFLOWS, limit=name)

    workflow.approval().answer("deny")

    nodes = workflow.wait("failed").nodes()
    assert set(nodes) == {"plan", "approve"}
    assert set(re.findall(rf"{fleet.prefix}-\w", nodes["plan"].wait().page())) == {name}
    assert holders(fleet) == []


@pytest.mark.parametrize(("verdict", "status"), [("approve", "successful"), ("deny", "failed")])
def test_an_offboarding_follows_its_approval(awx, fleet, verdict, status):
    stays, leaves = sorted(fleet.hosts)[-2:]
    serve_here(fleet, stays, leaves)
    workflow = awx.launch("Berth offboard reviewed", WORKFLOWS, extra_vars={"offboard_tenants": leaves})
    approval = workflow.approval()
    assert holders(fleet) == [stays, leaves]

    approval.answer(verdict)

    plan = workflow.wait(status).nodes()["plan"].wait()
    assert "- netbox_addresses.api" in plan.page()
    assert holders(fleet) == ([stays] if verdict == "approve" else [stays, leaves])


def test_an_apply_without_a_plan_changes_nothing(awx, fleet):
    jobs = [awx.launch("Berth onboard apply"), awx.launch("Berth offboard apply")]

    for job in jobs:
        assert "Launch the workflow again" in job.wait("failed").page()
    assert holders(fleet) == []


def test_maintaining_only_reports_new_tenants(awx, fleet):
    jobs = [awx.launch("Berth maintain", job_type=job_type) for job_type in ("check", "run")]

    for job in jobs:
        assert "not applied" in job.wait().page()
        assert_whole_and_short(job)
    assert holders(fleet) == []


@pytest.fixture
def plane(awx, fleet, unique):
    """The name and namespace of a TenantControlPlane that asks for an Ingress."""
    site.add_namespace(fleet.management, unique)
    define(fleet.management, TENANT_CONTROL_PLANE)
    section = {"hostname": f"{unique}.k8s.example.test:443", "ingressClassName": "nginx"}
    control_plane(fleet.management, unique, unique, section=section)
    yield unique
    fleet.management.delete(plane_path(unique, unique))


def installation_of(fleet, plane):
    """The installation that has marked the control plane's Ingress."""
    return fleet.management.get(path(plane, plane))["metadata"]["labels"]["berth.infra/installation"]


def test_two_reconcile_jobs_overlap_under_the_inventorys_installation(awx, fleet, plane):
    answers = {"reconcile_namespaces": plane, "reconcile_kinds": TENANT_CONTROL_PLANE.name}
    preview = awx.run("Berth reconcile", job_type="check", extra_vars=answers)
    assert plane in preview.page()
    assert fleet.management.get(path(plane, plane)) is None

    jobs = [awx.launch("Berth reconcile", extra_vars=answers | {"reconcile_duration": 10}) for _ in range(2)]

    first, second = (job.wait() for job in jobs)
    assert second["started"] < first["finished"]
    assert TENANT_CONTROL_PLANE.name in first["artifacts"]["berth_reconcile"]
    assert installation_of(fleet, plane) == fleet.prefix
    assert_whole_and_short(preview)
    assert_whole_and_short(first)


def fire(awx, shipped):
    """The job of each schedule, by template. Only the schedule's start is moved, to a few seconds from now."""
    start = datetime.now(UTC) + timedelta(seconds=5)
    try:
        for schedule in shipped:
            rule = re.sub(r"DTSTART:\w+", f"DTSTART:{start:%Y%m%dT%H%M%SZ}", schedule["rrule"])
            awx.patch(schedule["url"], enabled=True, rrule=rule)
        started = [eventually(partial(awx.items, each["related"]["unified_jobs"]), interval=2)[0] for each in shipped]
    finally:
        for schedule in shipped:
            awx.patch(schedule["url"], enabled=False, rrule=schedule["rrule"])
    return {job["name"]: Job(awx, job["url"]) for job in started}


def report_pods_ready(cluster):
    """No pod starts in a scratch cluster, so the audit would report memcached as waiting."""
    [cache] = cluster.items("/apis/apps/v1/statefulsets")
    status = dict.fromkeys(("replicas", "readyReplicas", "updatedReplicas"), cache["spec"]["replicas"])
    status["observedGeneration"] = cache["metadata"]["generation"]
    own_path = cluster.path({"apiVersion": "apps/v1", "kind": "StatefulSet"} | cache)
    cluster.patch(f"{own_path}/status", {"status": status})


def test_every_schedule_fires_and_leaves_a_settled_fleet_alone(awx, fleet):
    serve_here(fleet, *fleet.hosts)
    report_pods_ready(fleet.management)
    before = [fleet.state(name) for name in fleet.hosts]

    jobs = fire(awx, schedules(awx))

    assert set(jobs) == {"Berth onboard", "Berth maintain", "Berth reconcile", "Berth audit"}
    for job in jobs.values():
        assert job.wait()["launch_type"] == "scheduled"
    summaries = [job.wait()["artifacts"]["berth_fleet"] for job in jobs["Berth onboard"].slices()]
    assert [summary["counts"]["ready"] for summary in summaries] == [len(fleet.hosts) // 4] * 4
    assert jobs["Berth maintain"]["artifacts"].keys() == {"berth_fleet"}
    assert json.loads(jobs["Berth audit"]["extra_vars"])["audit_inventory_is_whole"] == "true"
    assert jobs["Berth audit"]["artifacts"]["berth_audit"]["clean"]
    assert [fleet.state(name) for name in fleet.hosts] == before


def test_the_audit_fails_and_names_every_tenant_that_is_not_onboarded(awx, fleet):
    job = awx.run("Berth audit", status="failed", extra_vars={"audit_usage_threshold": 90, "audit_expiry_days": 7})

    assert not job["artifacts"]["berth_audit"]["clean"]
    assert set(re.findall(rf"{fleet.prefix}-\w\b", job.page())) == set(fleet.hosts)
    assert_whole_and_short(job)


@pytest.fixture
def source(awx):
    """The imported inventory source, switched to the inventory plugin for one test."""
    [source] = awx.items(awx.named("inventories", "Berth tenants")["related"]["inventory_sources"])
    awx.patch(source["url"], source_path="clusters", credential=awx.named("credentials", "Everyday")["id"])
    yield source
    awx.patch(source["url"], source_path=source["source_path"], credential=None)
    awx.sync(source)


def test_the_inventory_plugin_makes_a_tenant_of_a_control_plane_once_it_is_labelled(awx, fleet, plane, source):
    awx.sync(source)
    assert awx.items(source["related"]["hosts"]) == []
    awx.run("Berth reconcile", extra_vars={"reconcile_kinds": TENANT_CONTROL_PLANE.name, "reconcile_namespaces": plane})
    assert installation_of(fleet, plane) == fleet.prefix

    marks = {"labels": {"tier": "gold"}, "annotations": {"note": "{{ 6 * 7 }}"}}
    fleet.management.patch(plane_path(plane, plane), {"metadata": marks})
    awx.sync(source)
    job = awx.run("Berth onboard one", limit="tier_gold")

    assert [host["name"] for host in awx.items(source["related"]["hosts"])] == [plane]
    assert holders(fleet) == [plane]
    outputs = job["artifacts"][key(plane)]["outputs"]
    assert outputs == {"secret": f"{plane}-admin-kubeconfig", "note": "{{ 6 * 7 }}"}
    serve({plane: {}}, fleet.connection(installation=fleet.prefix), tenant_state="absent")
