"""Arlon's ClusterRegistrations, served with exactly the rights that the controller asks for."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import pytest

from ansible_collections.berth.infra.plugins.module_utils._argocd.controllers import CONTROLLERS, FINALIZER
from ansible_collections.berth.infra.plugins.module_utils._argocd.definitions import DEFINITIONS, REGISTRATION
from ansible_collections.berth.infra.plugins.module_utils._core.http import retry
from tests.lab.processes import free_port
from tests.support import eventually
from tests.support.argocd import (
    RBAC,
    Argo,
    Tenant,
    context_for,
    fresh_namespace,
    only_secrets,
    put_kubeconfig,
    token_of,
)
from tests.support.argocd_stand_in import TOKEN, call, stand_in
from tests.support.installed import install_definitions
from tests.support.proxy import Proxy

(CONTROLLER,) = CONTROLLERS


@dataclass
class Arlon:
    argo: Argo
    kubeconfig: Any

    @property
    def path(self):
        return REGISTRATION.path(self.argo.namespace)

    def add(self, name, config=None, finalizers=(), **spec):
        if config:
            put_kubeconfig(self.argo.management, self.argo.namespace, name, config)
        spec = {"kubeconfigSecretName": name, "kubeconfigSecretKeyName": "value"} | spec
        body = {"metadata": {"name": name, "finalizers": list(finalizers)}, "spec": spec}
        self.argo.management.post(self.path, {"apiVersion": REGISTRATION.api_version, "kind": REGISTRATION.name} | body)

    def patch(self, path, body):
        self.argo.management.patch(f"{self.path}/{path}", body)

    def delete(self, name):
        self.argo.management.delete(f"{self.path}/{name}")

    def objects(self):
        return self.argo.management.items(self.path)

    def states(self):
        return {obj["metadata"]["name"]: obj["status"]["state"] for obj in self.objects()}

    def serve(self, objects=None, check=False):
        context = context_for(check, kubeconfig=self.kubeconfig, argocd_namespace=self.argo.namespace)
        return CONTROLLER.serve(context, REGISTRATION, objects or self.objects())


@pytest.fixture(scope="module")
def account(management):
    install_definitions(management, DEFINITIONS)
    return management.account("argocd-registrations", list(CONTROLLER.rules))


@pytest.fixture
def tenant(tenant):
    return replace(tenant, name="kube-system")


@pytest.fixture
def arlon(argo, account):
    """Resources cannot choose a namespace for the manager, so these tests share kube-system's, and give it back."""
    served = Arlon(argo, account)
    yield served
    argo.remove_applications()
    argo.management.delete(served.path)
    served.serve()


@only_secrets
def test_no_state_is_final_and_an_unchanged_resource_gets_no_write(arlon, argo, tenant, monkeypatch):
    monkeypatch.setattr(retry, "back_off", lambda attempt: 0)
    arlon.add("late")
    arlon.add("broken", kubeconfigSecretKeyName="")
    arlon.add("down", tenant.at(f"https://127.0.0.1:{free_port()}").config)
    arlon.add("good", tenant.config, clusterName="Good one")
    before = arlon.objects()
    assert all(outcome.changes for outcome in arlon.serve(check=True))
    assert (arlon.objects(), argo.secrets()) == (before, [])

    arlon.serve()
    assert arlon.states() == {"late": "retrying", "broken": "error", "down": "retrying", "good": "complete"}
    assert argo.working(tenant)["name"] == "Good one"
    mark = argo.management.mark()
    assert not any(outcome.changes for outcome in arlon.serve())
    assert argo.management.writes(since=mark, namespace=argo.namespace) == []

    arlon.delete("down")
    arlon.patch("late/status", {"status": {"theirs": 1}})
    put_kubeconfig(
        argo.management, argo.namespace, "late", tenant.at(tenant.server.replace("127.0.0.1", "localhost")).config
    )
    arlon.patch("broken", {"spec": {"kubeconfigSecretKeyName": "value"}})
    arlon.patch("good", {"spec": {"clusterName": "renamed"}})
    arlon.serve()
    assert arlon.states() == {"late": "complete", "broken": "retrying", "good": "complete"}
    assert {entry["name"] for entry in argo.entries()} == {"late", "renamed"}
    assert arlon.objects()[2]["status"]["theirs"] == 1


@only_secrets
def test_deletion_waits_for_applications_unless_forced(arlon, argo, tenant):
    arlon.add("acme", tenant.config)
    arlon.serve()
    argo.add_application("shop", name="acme")
    arlon.delete("acme")
    arlon.serve()
    assert arlon.states() == {"acme": "error"} and argo.working(tenant)
    arlon.patch("acme", {"metadata": {"annotations": {"berth.infra/force": "true"}}})
    arlon.serve()
    assert (arlon.objects(), argo.secrets()) == ([], [])


@only_secrets
def test_overlapping_passes_register_once_and_a_late_one_leaks_nothing(arlon, argo, tenant):
    arlon.add("acme", tenant.config)
    with ThreadPoolExecutor(2) as pool:
        passes = list(pool.map(arlon.serve, [arlon.objects()] * 2))
    assert [outcome.status for (outcome,) in passes] == ["ready", "ready"] and argo.working(tenant)
    outdated = arlon.objects()
    arlon.delete("acme")
    arlon.serve()
    assert [outcome.status for outcome in arlon.serve(outdated)] == ["absent"]
    assert argo.secrets() == []


@only_secrets
def test_a_namesake_is_neither_taken_for_success_nor_deleted(arlon, argo, tenant):
    argo.add(tenant.entry("theirs", name="acme", server="https://other.example.test"))
    arlon.add("acme", tenant.config)
    arlon.serve()
    assert arlon.states() == {"acme": "error"}
    arlon.delete("acme")
    arlon.serve()
    assert (arlon.objects(), len(argo.secrets())) == ([], 1)


@only_secrets
def test_an_entry_that_was_never_adopted_stays_and_its_token_is_not_used(arlon, argo, tenant):
    with Proxy(tenant.cluster) as proxy:
        argo.add(tenant.at(proxy.url).entry("argocds-own", name="acme", namespaces=[]))
        config = tenant.at(proxy.url).config
        config["users"][0]["user"] = {"token": "dead"}
        arlon.add("acme", config)
        assert [outcome.reason for outcome in arlon.serve()] == ["Unauthorized"]
        before = argo.secrets()
        arlon.delete("acme")
        (outcome,) = arlon.serve()
    assert "stays" in outcome.warnings[0] and (arlon.objects(), argo.secrets()) == ([], before)
    assert {request.headers["Authorization"] for request in proxy.requests} == {"Bearer dead"}


@pytest.fixture(scope="module")
def scratch(lab):
    with lab.scratch_cluster() as cluster:
        yield cluster


def test_arlons_own_registration_is_taken_over_under_its_own_definition(scratch, upstream_crds):
    """The kubeconfig Secret is gone when the resource is deleted, as it is when their namespace goes."""
    scratch.install_crds(upstream_crds / "arlon")
    system, namespace = Tenant(scratch, "kube-system", scratch.server), fresh_namespace(scratch)
    token = system.prepare_like_argocd("argocd-manager-token-x7k2p", cluster_wide=True)
    with stand_in(scratch, namespace) as url:
        argo = Argo(scratch, namespace, "secret", url, TOKEN)
        arlon = Arlon(argo, scratch.account("arlon", list(CONTROLLER.rules)))
        argo.add(system.entry(token, name="acme", namespaces=[]))
        arlon.add("acme", system.config, finalizers=[FINALIZER])
        arlon.serve()
        assert arlon.states() == {"acme": "complete"} and token_of(argo.working(system)) == token
        scratch.delete(f"{argo.path}/acme")
        arlon.delete("acme")
        assert [outcome.warnings for outcome in arlon.serve()] == [()]
        assert (arlon.objects(), argo.secrets(), system.names("secrets")) == ([], [], [])
    assert "argocd-manager" not in system.names("serviceaccounts")
    eventually(lambda: "argocd-manager" not in str(scratch.items(f"{RBAC}/clusterroles")))
    assert "argocd-manager" not in str(scratch.items(f"{RBAC}/clusterrolebindings"))


@only_secrets
def test_moving_to_another_cluster_cleans_the_one_that_was_left(argo, scratch, lab):
    tenant = Tenant.on(lab.tenants["a"])
    argo.ensure(tenant)
    scratch.post("/api/v1/namespaces", {"metadata": {"name": tenant.name}})
    successor = Tenant(scratch, tenant.name, scratch.server)
    assert "warnings" not in argo.ensure(successor)
    assert call(argo.working(successor), successor.path("secrets"))[0] == 200
    assert tenant.leftovers() == ["argocd-manager-role"]  # This cluster has no garbage collector.
