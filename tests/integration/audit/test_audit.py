"""The audit on real servers."""

import base64
from ipaddress import ip_network

from ansible_collections.berth.infra.plugins.module_utils._audit import api as survey
from ansible_collections.berth.infra.plugins.module_utils._audit import pools, reports
from ansible_collections.berth.infra.plugins.module_utils._installation.api import RULES
from tests.support import site as sites
from tests.support.netbox import NAMED, WRITTEN
from tests.support.proxy import Proxy


def test_the_playbook_reports_all_that_is_wrong_and_writes_to_no_server(site, lab):
    target, namespace = lab.tenants["b"], f"{site.name}-acme"  # It has no token controller, so its tokens expire.
    sites.add_namespace(target, namespace)
    sites.add_namespace(site.cluster, "argocd")
    with Proxy(lab.netbox) as netbox, Proxy(site.cluster) as cluster, Proxy(target) as tenant:
        argocd = {"argocd_namespace": "argocd", "system_namespace": namespace, "namespaces": [namespace]}
        argocd["cluster_kubeconfig"] = tenant.kubeconfig
        memcached = {"tls": {"enabled": True, "duration": "100h"}, "instances": {"sessions": {}}}
        acme, leaving = site.add("acme", tenant_argocd=argocd, tenant_memcached=memcached), site.add("leaving")
        site.onboard()
        site.cluster.delete(f"/api/v1/namespaces/{acme}/services/sessions")
        site.hosts[acme]["tenant_netbox_addresses"]["api"]["description"] = "edited"
        site.hosts[acme]["tenant_argocd"]["namespaces"].append("default")
        site.hosts[leaving]["tenant_state"] = "absent"
        new, misspelt = site.add("new"), site.add("bad", tenant_pool={})
        site.connection |= {"netbox_url": netbox.url, "kubeconfig": cluster.kubeconfig}
        tenant.clear()
        run, report = site.play("-v", "--diff", audit_expiry_days="400", audit_usage_threshold="7")
        assert all(proxy.requests and not proxy.writes for proxy in (netbox, cluster, tenant))

    assert run.rc == 2, run.output
    assert sorted((finding["kind"], finding["subject"]) for finding in report["findings"]) == [
        *[("drift", name) for name in (acme, leaving, new)],
        *[("expiry", acme)] * 2,
        ("failed", misspelt),
        *[("usage", f"InClusterIPPool {name}/nodes") for name in (acme, leaving)],
        ("waiting", acme),
    ]
    [drift] = ["\n".join(f["objects"]) for f in report["findings"] if (f["kind"], f["subject"]) == ("drift", acme)]
    assert f"Service {acme}/sessions is missing" in drift and f"{acme}/api differs in comments, description" in drift
    assert '"findings": 9' in run.output.partition("CUSTOM STATS")[2]
    assert "FINDING  SUBJECT" in run.output

    metrics = (site.folder / "audit.prom").read_text()
    assert f'berth_audit_findings{{installation="{site.name}",kind="drift"}} 3.0' in metrics
    shown = run.output + "".join(path.read_text() for path in site.folder.iterdir())
    keys = [
        secret["data"]["tls.key"]
        for secret in site.cluster.items(f"/api/v1/namespaces/{acme}/secrets")
        if "tls.key" in secret["data"]
    ]
    assert keys
    for secret in (lab.netbox.token, site.cluster.token, target.token, *keys):
        assert secret not in shown and base64.b64encode(secret.encode()).decode() not in shown


def test_orphans_are_judged_by_the_whole_inventory_and_found_with_no_tenant_left(site):
    acme, globex = site.add("acme"), site.add("globex")
    kept = {"api": {"parent_prefix": site.parent, "preserve_in_netbox": True}}
    gone = site.add("gone", tenant_netbox_addresses=kept, tenant_pools={}, tenant_pool_claims={})
    site.onboard()
    site.hosts[gone]["tenant_state"] = "absent"
    site.onboard()
    del site.hosts[gone]
    assert site.lab.netbox.items("ipam/ip-addresses/", description__isw=f"{gone}/")

    run, report = site.play("--limit", acme, audit_inventory_is_whole="true", audit_expiry_days="")
    assert (run.rc, report["findings"], report["tenants"]) == (0, [], {acme: 0}), run.output
    assert "1 of the inventory's 2 tenants" in run.output

    site.hosts.clear()
    assert site.found() == []
    run, report = site.play("--check", audit_inventory_is_whole="true")
    assert run.rc == 2, run.output
    assert {f["subject"]: f["objects"] for f in report["findings"]} == {
        name: [f"namespace {name}", f"netbox_addresses {name}/api", f"pool_claims {name}/node-0", f"pools {name}/nodes"]
        for name in (acme, globex)
    }


def test_duplicates_are_found_in_netbox_in_the_pools_and_between_them(site, lab):
    vrf = lab.netbox.post("ipam/vrfs/", {"name": site.name, "enforce_unique": False})["id"]
    lab.netbox.post("ipam/prefixes/", {"prefix": site.parent, "vrf": vrf})
    claims = {"api": {"parent_prefix": site.parent, "vrf": site.name}}
    acme = site.add("acme", tenant_netbox_addresses=claims)
    site.add("globex", tenant_netbox_addresses={"api": {"parent_prefix": site.parent, "vrf": "global"}})
    results = site.onboard()
    api, node = results[acme]["netbox_addresses"]["api"]["ip"], results[acme]["pool_claims"]["node-0"]["ip"]
    assert {result["netbox_addresses"]["api"]["ip"] for result in results.values()} == {api}
    assert site.found() == []

    site.add("twin", tenant_netbox_addresses={}, tenant_pools=site.hosts[acme]["tenant_pools"])
    site.onboard()
    lab.netbox.post("ipam/ip-addresses/", [{"address": f"{api}/24", "vrf": vrf}, {"address": f"{node}/8"}])
    audit = site.audit()
    assert {(finding.reason, finding.subject) for finding in audit.findings} == {
        ("DuplicateInPools", node),
        ("DuplicateAcross", node),
        ("DuplicateInNetBox", f"{api} in VRF {site.name}"),
    }
    assert [each.cells[0] for each in audit.maps] == ["clash", "clash", "used"]


def test_a_parents_usage_includes_what_people_entered_by_hand(site, lab):
    blocks = lab.network(24)
    sites.add_parent(lab.netbox, blocks)
    site.add(
        "acme",
        tenant_netbox_prefixes={"pods": {"parent_prefix": blocks, "prefix_length": 25}},
        tenant_netbox_ranges={"lb": {"parent_prefix": site.parent, "size": 29}},
    )
    site.onboard()
    lab.netbox.post("ipam/ip-addresses/", {"address": f"{ip_network(site.parent)[-2]}/26"})
    audit = site.audit(usage_threshold=50)
    assert {u.name: (u.used, u.size) for u in audit.usage if u.type != "pool"} == {
        site.parent: (31, 62),
        blocks: (128, 256),
    }
    assert sorted(finding.subject for finding in audit.findings) == sorted([site.parent, blocks])


def test_a_server_that_cannot_be_asked_is_a_finding_even_if_no_tenant_needs_it(site, lab):
    site.connection["netbox_token"] = wrong = "nbt_aaaaaaaaaaaa.not-the-token-at-all"
    with Proxy(site.cluster) as cluster:
        cluster.before = lambda request: 403
        site.connection["kubeconfig"] = cluster.kubeconfig
        audit = site.audit()
    assert [(f.kind, f.reason) for f in audit.findings] == [("unchecked", "Forbidden"), ("unchecked", "Unauthorized")]
    assert wrong not in reports.document(audit)


def test_a_server_that_is_not_configured_is_skipped_and_named_unless_it_is_needed(site):
    del site.connection["netbox_url"]
    audit = site.audit(inventory_is_whole=True)
    assert audit.findings == []
    assert "Skipped: NetBox is not configured" in reports.table(audit)
    acme = site.add("acme", tenant_pools={}, tenant_pool_claims={})
    assert site.found() == [("unchecked", "NetBox"), ("failed", acme)]


def test_reads_do_not_grow_with_tenants_and_need_no_right_to_write(site, lab):
    def reads_with(count):
        parents = {n: lab.network(28) for n in range(len(site.hosts), count)}
        lab.netbox.post("ipam/prefixes/", [{"prefix": parent} for parent in parents.values()])
        for n, parent in parents.items():
            site.add(n, tenant_netbox_addresses={"api": {"parent_prefix": parent}})
        site.connection = admin
        site.onboard()
        with Proxy(lab.netbox) as netbox, Proxy(site.cluster) as cluster:
            reader = site.cluster.config(server=cluster.url, token=account["users"][0]["user"]["token"])
            site.connection = admin | {"netbox_url": netbox.url, "netbox_token": viewer, "kubeconfig": reader}
            assert site.found(inventory_is_whole=True) == []
            return len([r for r in netbox.requests if "id__gt" not in r.query]), len(cluster.requests)

    admin = site.connection
    account = site.cluster.account(site.name, [{**rule, "verbs": ["get", "list"]} for rule in RULES])
    viewer = lab.netbox.account(site.name, [{"object_types": WRITTEN + NAMED, "actions": ["view"]}])
    assert reads_with(5) == reads_with(10)


def test_a_bug_in_one_check_is_a_finding_and_stops_no_other(site, monkeypatch):
    acme, globex = site.add("acme"), site.add("globex")
    site.onboard()
    chart = pools.chart

    def broken(pool, *others):
        if pool["part_of"] == acme:
            raise KeyError("MARKER")
        return chart(pool, *others)

    monkeypatch.setattr(pools, "chart", broken)
    monkeypatch.setattr(survey.netbox, "read", lambda *_: 1 // 0)

    audit = site.audit()

    found = [(finding.kind, finding.reason, finding.tenants) for finding in audit.findings]
    assert found == [("unchecked", "InternalError", ()), ("unchecked", "InternalError", (acme,))]
    assert [usage.tenant for usage in audit.usage] == [globex]
    assert "MARKER" not in reports.document(audit) and "Traceback" not in reports.document(audit)


def test_an_unlisted_item_is_a_finding_that_fails_the_audit_only_if_the_role_made_it(site):
    acme, globex = site.add("acme"), site.add("globex")
    results = site.onboard()
    claim = f"/apis/ipam.cluster.x-k8s.io/v1beta2/namespaces/{globex}/ipaddressclaims/node-0"
    site.cluster.patch(claim, {"metadata": {"labels": {"berth.infra/served-by": None}}})
    record = f"ipam/ip-addresses/{results[globex]['netbox_addresses']['api']['id']}/"
    site.lab.netbox.patch(record, {"comments": site.lab.netbox.get(record)["comments"].replace(" served-by=role", "")})
    assert site.found() == []  # As an earlier release left them, which is no drift.

    site.hosts[globex]["tenant_pool_claims"] = {}
    run, report = site.play()

    assert (run.rc, report["summary"]["clean"], report["summary"]["advisory"]) == (0, True, 1), run.output
    [finding] = report["findings"]
    assert (finding["reason"], finding["subject"], finding["advisory"]) == ("Unlisted", globex, True)
    assert finding["objects"] == [f"pool_claims.node-0 {results[globex]['pool_claims']['node-0']['address']}"]
    assert f'marked="false",tenant="{globex}"}} 1.0' in (site.folder / "audit.prom").read_text()
    assert "1 advisory finding" in (site.folder / "audit.html").read_text()

    site.hosts[acme] |= {"tenant_netbox_addresses": {}, "tenant_prune": True, "tenant_maintain_only": True}
    [failing] = site.audit().failing
    assert (failing.kind, failing.reason, failing.subject) == ("unlisted", "Unlisted", acme)
    assert failing.objects == (f"netbox_addresses.api {results[acme]['netbox_addresses']['api']['address']}",)
