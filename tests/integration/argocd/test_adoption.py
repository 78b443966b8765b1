"""Adoption refuses to change an entry's reach by omission, and names whatever else it replaces."""

from tests.support.argocd import only_secrets


def test_a_limited_entry_is_adopted_only_with_its_limits(argo, tenant):
    argo.add(tenant.entry(tenant.prepare_like_argocd(), clusterResources=True))
    before = argo.secrets()
    for args in ({"namespaces": None}, {}):
        refused = argo.run(tenant, adopt=True, **args)
        assert (refused["reason"], refused["changed"], argo.secrets()) == ("ScopeDiffers", False, before)
        assert f"namespaces: [{tenant.name}] and cluster_resources: true" in refused["msg"]
    assert "warnings" not in argo.ensure(tenant, adopt=True, cluster_resources=True)
    assert argo.working(tenant)["namespaces"] == [tenant.name]


def test_what_adoption_replaces_is_named_also_in_a_preview(argo, tenant):
    entry = tenant.entry(tenant.prepare_like_argocd(), project="old", shard=2, labels={"tier": "tin", "kept": "1"})
    entry["config"]["disableCompression"] = True
    argo.add(entry)
    reader = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get"]}
    tenant.cluster.patch(tenant.path("roles", "argocd-manager-role"), {"rules": [reader]})
    args = {"adopt": True, "project": "new", "labels": {"tier": "gold"}}
    for check in (True, False):
        rules, fields = argo.ensure(tenant, check=check, **args)["warnings"]
        assert "replaces its own rules" in rules
        assert fields.endswith("config.disableCompression, labels.tier, project.")
    assert "warnings" not in argo.ensure(tenant, **args)
    assert (argo.working(tenant)["shard"], argo.working(tenant)["labels"]["kept"]) == ("2", "1")


@only_secrets
def test_an_entry_that_a_controller_owns_is_neither_adopted_nor_removed(argo, tenant):
    boss = argo.management.post(argo.path, {"metadata": {"name": "boss"}})["metadata"]
    argo.add(tenant.entry("theirs"))
    reference = {"apiVersion": "v1", "kind": "Secret", "name": "boss", "uid": boss["uid"], "controller": True}
    argo.edit({"metadata": {"ownerReferences": [reference]}})
    for state in ("present", "absent"):
        refused = argo.run(tenant, adopt=True, state=state)
        assert (refused["reason"], refused["changed"]) == ("NotOwned", False) and "Secret boss" in refused["msg"]


@only_secrets
def test_removing_someone_elses_entry_never_uses_its_token(argo, tenant):
    argo.add(tenant.entry(tenant.prepare_like_argocd()))
    before = tenant.leftovers()
    dead = argo.run(tenant, adopt=True, state="absent", cluster_kubeconfig=tenant.cluster.config(token="dead"))
    assert (dead["reason"], dead["changed"]) == ("Unauthorized", False)
    by_name = argo.ensure(tenant, adopt=True, state="absent", cluster_kubeconfig=None)
    assert "may remain" in by_name["warnings"][0] and (argo.secrets(), tenant.leftovers()) == ([], before)


@only_secrets
def test_an_exact_preview_finds_the_missing_namespaces_that_the_run_would(argo, tenant):
    for args in ({"argocd_namespace": "nowhere"}, {"namespaces": ["nowhere"]}, {"system_namespace": "nowhere"}):
        assert argo.run(tenant, check=True, **args)["status"] == "ready"
        preview = argo.run(tenant, check=True, exact=True, **args)
        assert preview["reason"] == "NamespaceMissing" and preview["msg"] == argo.run(tenant, **args)["msg"]
    assert argo.run(tenant, check=True, exact=True)["status"] == "ready"
