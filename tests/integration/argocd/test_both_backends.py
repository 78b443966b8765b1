"""What holds through Secrets and through the REST API alike. tests/peers runs these on the real Argo CD too."""

import json
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from ansible_collections.berth.infra.plugins.module_utils._argocd.target import steps
from ansible_collections.berth.infra.plugins.module_utils._core import clock
from tests.support.argocd import Tenant, fresh_namespace, put_kubeconfig, token_of, token_secret
from tests.support.argocd_stand_in import call


def other_address(tenant):
    return tenant.at(tenant.server.replace("127.0.0.1", "localhost"))


def assert_settled(argo, tenant, **args):
    """One more run, and one more preview, find nothing to do and write nothing."""
    before, mark = argo.secrets(), tenant.cluster.mark()
    for check in (False, True):
        result = argo.ensure(tenant, check=check, **args)
        assert (result["changed"], result["diff"]) == (False, [])
    assert argo.secrets() == before
    assert tenant.cluster.writes(tenant.name, since=mark) == []


class TestRegistration:
    def test_argocd_gets_a_working_token_and_none_of_the_admins_credentials(self, argo, tenant):
        config = tenant.cluster.config(cert=True, server=tenant.server + "/")
        result = argo.ensure(tenant, cluster_kubeconfig=config)
        entry = argo.working(tenant)
        assert (result["changed"], result["backend"], result["token_expires_at"]) == (True, argo.backend, None)
        assert set(entry["config"]) == {"bearerToken", "tlsClientConfig"}
        assert set(entry["config"]["tlsClientConfig"]) == {"insecure", "caData"}
        assert token_secret(entry) == "argocd-manager-long-lived-token"
        assert call(entry, "/api/v1/namespaces/kube-system/secrets")[0] == 403
        assert token_of(entry) not in json.dumps([result, argo.info()])
        assert_settled(argo, tenant)

    def test_a_preview_shows_the_writes_that_the_run_then_makes(self, argo, tenant):
        for args in ({}, {"rotate_token": True}, {"state": "absent"}):
            before = argo.secrets(), tenant.leftovers()
            preview = argo.ensure(tenant, check=True, **args)
            assert preview["changed"] and (argo.secrets(), tenant.leftovers()) == before
            real = argo.ensure(tenant, **args)
            assert [each["after_header"] for each in preview["diff"]] == [each["after_header"] for each in real["diff"]]
            argo.entries()

    def test_settings_converge_and_others_labels_stay(self, argo, tenant):
        first = {"labels": {"tier": "gold", "zone": ""}, "annotations": {"note": "x"}, "project": "p", "shard": 0}
        argo.ensure(tenant, cluster_resources=True, **first)
        entry = argo.working(tenant)
        assert (entry["project"], entry["shard"], entry["clusterResources"]) == ("p", "0", True)
        assert_settled(argo, tenant, cluster_resources=True, **first)
        argo.edit({"metadata": {"labels": {"theirs": "1", "tier": "tin"}, "annotations": {"theirs": "2"}}})
        argo.ensure(tenant, labels={"tier": "gold"})
        after = argo.working(tenant)
        assert {key: value for key, value in after["labels"].items() if "/" not in key} == {
            "tier": "gold",
            "theirs": "1",
        }
        assert [key for key in after["annotations"] if "/" not in key] == ["theirs"]
        assert (after["project"], after["shard"], after["clusterResources"]) == ("", None, False)
        assert token_of(after) == token_of(entry)
        (found,) = argo.info(name=tenant.name)["clusters"]
        assert (found["server"], found["managed"], found["namespaces"]) == (tenant.server, True, [tenant.name])
        assert argo.info(server="https://elsewhere.example.test")["clusters"] == []

    def test_a_changed_address_and_ca_are_followed(self, argo, tenant, lab):
        argo.ensure(tenant)
        moved = other_address(tenant)
        assert argo.ensure(moved)["changed"]
        argo.working(moved)
        config, bundle = moved.config, tenant.cluster.ca_pem + lab.tenants["b"].ca_pem
        config["clusters"][0]["cluster"]["certificate-authority-data"] = b64encode(bundle.encode()).decode()
        assert argo.ensure(moved, cluster_kubeconfig=config)["changed"]
        assert b64decode(argo.working(moved)["config"]["tlsClientConfig"]["caData"]).decode() == bundle
        assert_settled(argo, moved, cluster_kubeconfig=config)

    @pytest.mark.parametrize("plural", ["secrets", "serviceaccounts", "roles", "rolebindings"])
    def test_what_is_deleted_in_the_target_is_restored(self, argo, tenant, plural):
        argo.ensure(tenant)
        old = argo.working(tenant)
        tenant.cluster.delete(tenant.path(plural))
        assert argo.ensure(tenant)["changed"]
        assert (token_of(argo.working(tenant)) == token_of(old)) == plural.startswith("role")
        assert_settled(argo, tenant)

    def test_rights_follow_the_list_of_namespaces(self, argo, tenant):
        extra = Tenant.on(tenant.cluster)
        argo.ensure(tenant, namespaces=[tenant.name, extra.name])
        assert extra.leftovers() == ["argocd-manager-role", "argocd-manager-role-binding"]
        argo.ensure(tenant)
        assert extra.leftovers() == []
        assert argo.working(tenant)["namespaces"] == [tenant.name]
        assert_settled(argo, tenant)

    def test_the_account_moves_with_system_namespace(self, argo, tenant):
        before = Tenant.on(tenant.cluster)
        argo.ensure(tenant, system_namespace=before.name)
        argo.ensure(tenant)
        argo.working(tenant)
        assert before.leftovers() == []
        assert_settled(argo, tenant)


class TestTokens:
    def test_rotation_replaces_the_token_and_revokes_the_old_one(self, argo, tenant):
        argo.ensure(tenant)
        old = argo.working(tenant)
        argo.ensure(tenant, rotate_token=True)
        new = argo.working(tenant)
        assert tenant.names("secrets") == [token_secret(new)] != [token_secret(old)]
        assert_settled(argo, tenant)

    def test_argocds_own_rotation_is_kept_and_its_token_can_be_rotated_in_turn(self, argo, tenant):
        argo.ensure(tenant)
        first = argo.working(tenant)
        argo.rotate_auth(tenant)
        second = argo.working(tenant)
        assert token_of(second) != token_of(first)
        assert_settled(argo, tenant)
        argo.ensure(tenant, rotate_token=True)
        assert tenant.names("secrets") == [token_secret(argo.working(tenant))] != [token_secret(second)]

    def test_without_a_token_controller_a_requested_token_is_renewed_at_half_life(self, argo, lab, monkeypatch):
        monkeypatch.setattr(steps, "FILL_WAIT", 0.05)
        tenant, start = Tenant.on(lab.tenants["b"]), clock.now()
        expiry = argo.ensure(tenant)["token_expires_at"]
        old = argo.working(tenant)
        assert round((datetime.fromisoformat(expiry) - start) / timedelta(days=1)) == 365
        shown = argo.info(name=tenant.name)["clusters"][0]["token_expires_at"]
        # The API server reads its clock once for the token, and again for its answer.
        assert abs(datetime.fromisoformat(shown) - datetime.fromisoformat(expiry)) <= timedelta(seconds=1)
        monkeypatch.setattr(clock, "now", lambda: start + timedelta(days=182))
        assert_settled(argo, tenant)
        monkeypatch.setattr(clock, "now", lambda: start + timedelta(days=183))
        assert argo.ensure(tenant)["changed"]
        assert token_of(argo.working(tenant)) != token_of(old)
        argo.ensure(tenant, state="absent")
        assert tenant.leftovers() == []

    def test_a_lifetime_leaves_no_long_lived_token_behind(self, argo, tenant):
        argo.ensure(tenant)
        assert argo.ensure(tenant, token_lifetime=3600)["token_expires_at"]
        argo.working(tenant)
        assert [secret["type"] for secret in tenant.cluster.items(tenant.path("secrets"))] == ["Opaque"]
        assert_settled(argo, tenant, token_lifetime=3600)

    @pytest.mark.parametrize("rotate", [False, True])
    def test_overlapping_runs_double_nothing(self, argo, tenant, rotate):
        if rotate:
            argo.ensure(tenant)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda _: argo.ensure(tenant, rotate_token=rotate), range(2)))
        assert tenant.names("secrets") == [token_secret(argo.working(tenant))]

    def test_registrations_that_share_an_account_leave_each_other_alone(self, argo, tenant):
        twin = other_address(tenant)
        argo.ensure(tenant)
        argo.ensure(twin, name="twin")
        argo.ensure(twin, name="twin", rotate_token=True)
        argo.ensure(twin, name="twin", state="absent")
        argo.working(tenant)
        assert_settled(argo, tenant)
        argo.ensure(tenant, state="absent")
        assert tenant.leftovers() == []


class TestOwnership:
    @pytest.mark.parametrize("secret", ["argocd-manager-long-lived-token", "argocd-manager-token-x7k2p"])
    def test_a_cluster_added_by_argocd_or_arlon_needs_adopt_and_keeps_its_token(self, argo, tenant, secret):
        token = tenant.prepare_like_argocd(secret)
        argo.add(tenant.entry(token, server=tenant.server + "/", labels={"theirs": "1"}, project="p"), "by-hand")
        refused = argo.run(tenant)
        assert refused["reason"] == "NotOwned" and (argo.backend == "rest" or "by-hand" in refused["msg"])
        assert not argo.ensure(tenant, state="absent")["changed"]
        argo.ensure(tenant, adopt=True)
        entry = argo.working(tenant)
        assert (token_of(entry), entry["labels"]["theirs"], entry["project"]) == (token, "1", "p")
        assert tenant.names("secrets") == [secret]
        assert_settled(argo, tenant)
        argo.ensure(tenant, state="absent")
        assert (argo.entries(), tenant.leftovers()) == ([], [])

    def test_an_account_that_someone_else_made_is_used_and_left_as_it_was(self, argo, tenant):
        tenant.prepare_like_argocd()
        before = tenant.leftovers()
        argo.ensure(tenant)
        argo.ensure(tenant, rotate_token=True)
        argo.working(tenant)
        argo.ensure(tenant, state="absent")
        assert tenant.leftovers() == before
        assert not tenant.cluster.get(tenant.path("serviceaccounts", "argocd-manager"))["metadata"].get("annotations")

    def test_a_name_is_never_given_to_two_servers(self, argo, tenant):
        argo.add(other_address(tenant).entry("theirs"))
        assert argo.run(tenant)["reason"] == "NameTaken"
        assert not argo.ensure(tenant, state="absent", adopt=True)["changed"]
        assert (len(argo.entries()), tenant.leftovers()) == (1, [])

    @pytest.mark.parametrize("by", ["name", "server"])
    def test_moving_or_removing_a_cluster_with_applications_needs_force(self, argo, tenant, by):
        argo.ensure(tenant)
        argo.add_application("shop", **{by: getattr(tenant, by)})
        for refused in (argo.run(other_address(tenant)), argo.run(tenant, state="absent")):
            assert (refused["reason"], refused["changed"]) == ("InUse", False) and "shop" in refused["msg"]
        argo.working(tenant)
        argo.ensure(other_address(tenant), force=True)
        argo.ensure(other_address(tenant), state="absent", force=True)
        assert (argo.entries(), tenant.leftovers()) == ([], [])

    def test_offboarding_needs_no_inventory_and_respects_applications(self, argo, tenant):
        home = fresh_namespace(argo.management)
        put_kubeconfig(argo.management, home, "admin", tenant.config)
        source = {"cluster_kubeconfig": None, "kubeconfig_secret": {"name": "admin"}, "namespace": home}
        argo.ensure(tenant, part_of=tenant.name, **source)
        assert tenant.cluster.token not in str(argo.entries())
        argo.add_application("shop", name=tenant.name)
        assert [outcome.reason for outcome in argo.offboard(tenant.name)] == ["InUse"]
        argo.remove_applications()
        assert [(outcome.status, outcome.warnings) for outcome in argo.offboard(tenant.name)] == [("absent", ())]
        assert (argo.entries(), tenant.leftovers(), argo.offboard(tenant.name)) == ([], [], [])
        argo.management.remove_namespace(home)
