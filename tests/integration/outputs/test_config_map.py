"""The outputs' ConfigMap on a real API server, from the module and from the role."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.module_utils._installation.api import RULES
from ansible_collections.berth.infra.plugins.modules.outputs_config_map import MODULE
from tests.support.proxy import Proxy

OUTPUTS = {"tenant_outputs": {"name": "a", "state": "absent", "empty": ""}}  # No name is taken for an option.


@pytest.fixture
def publish(management, namespace):
    def run(*, check=False, **options):
        args = {"kubeconfig": management.config(), "name": "acme", "namespace": namespace, **options}
        return MODULE.execute(args, Mode(check=check, diff=True))

    return run


def path_of(namespace, name="acme"):
    return f"/api/v1/namespaces/{namespace}/configmaps/{name}-outputs"


def test_outputs_are_made_kept_dropped_and_removed(publish, management, namespace):
    path, values = path_of(namespace), {"ip": "10.20.0.3", "size": 0, "empty": "", "text": " Zoë\r\n", "dns": ["a"]}
    texts = values | {"size": "0", "dns": '["a"]'}
    preview = publish(values=values, check=True)
    assert (preview["changed"], preview["values"], management.get(path)) == (True, texts, None)
    assert [publish(values=values)["changed"] for _ in range(2)] == [True, False]
    assert management.get(path)["data"] == texts

    management.patch(path, {"data": {"theirs": "x", "size": "edited"}})
    assert publish(values={"size": 0}, keep=["ip"])["values"] == {"size": "0", "ip": "10.20.0.3"}
    assert management.get(path)["data"] == {"size": "0", "ip": "10.20.0.3", "theirs": "x"}

    assert [publish(state="absent")["changed"] for _ in range(2)] == [True, False]
    assert management.get(path) is None


def test_a_foreign_config_map_and_a_credential_fail_only_their_items(publish, management, namespace):
    foreign = management.post(path_of(namespace).rpartition("/")[0], {"metadata": {"name": "acme-outputs"}})
    items = [{"name": "acme"}, {"name": "leak", "values": {"login": f"Bearer {management.token}"}}, {"name": "good"}]
    result = publish(values={"a": "b"}, config_maps=items)
    assert [item["reason"] for item in result["config_maps"]] == ["NotOwned", "InvalidInput", "Ready"]
    assert management.token not in str(result)
    assert (management.get(path_of(namespace)), management.get(path_of(namespace, "leak"))) == (foreign, None)


def test_offboarding_removes_the_outputs_and_the_namespace(fleet, management):
    name = fleet.add_small("acme", **OUTPUTS)
    assert fleet.serve(name)["status"] == "ready"
    assert management.get(path_of(name, name))["data"] == OUTPUTS["tenant_outputs"]
    assert "warnings" not in fleet.remove(name, check=True)

    result = fleet.remove(name, listed=False)

    assert (result["status"], result.get("warnings")) == ("absent", None)
    assert "outputs" in [item["section"] for item in result["removed"]]
    namespace = management.get(f"/api/v1/namespaces/{name}")
    assert namespace is None or "deletionTimestamp" in namespace["metadata"]


def test_tags_that_leave_out_the_outputs_stop_only_a_tenant_that_has_some(fleet):
    having, plain = fleet.add_small("a", **OUTPUTS), fleet.add_small("b")
    assert [fleet.serve(name)["status"] for name in (having, plain)] == ["ready", "ready"]
    before = fleet.state(having)
    assert [fleet.remove(name, skip=["outputs"])["reason"] for name in (having, plain)] == [
        "StageNotSelected",
        "Absent",
    ]
    assert (fleet.objects(having), fleet.records(plain)) == (before[0], {})
    assert fleet.records(having)


def test_an_account_without_the_right_serves_only_tenants_without_outputs(fleet, management):
    rules = [rule for rule in RULES if rule["resources"] != ["configmaps"]]
    older = {"kubeconfig": management.account(fleet.prefix, rules)}
    having, plain = fleet.add_small("a", **OUTPUTS), fleet.add_small("b")
    assert fleet.serve(plain, via=older)["status"] == "ready"
    refused = fleet.serve(having, via=older)
    assert refused["reason"] == "Forbidden" and "berth.infra.setup" in refused["msg"]
    assert fleet.serve(having)["status"] == "ready"
    before = fleet.state(having)

    refused, removed = fleet.remove(having, via=older), fleet.remove(plain, via=older)

    assert (refused["reason"], fleet.state(having)) == ("Forbidden", before)
    assert (removed["status"], fleet.records(plain)) == ("absent", {})
    assert any("may not list ConfigMaps" in warning for warning in removed["warnings"])


def test_a_refusal_that_is_not_the_accounts_lack_of_the_right_releases_nothing(fleet, management):
    name = fleet.add_small("acme", **OUTPUTS)
    fleet.serve(name)
    before = fleet.state(name)
    with Proxy(management) as proxy:
        proxy.before = lambda request: 403 if request.path.endswith("/configmaps") else None
        result = fleet.remove(name, listed=False, via={"kubeconfig": proxy.kubeconfig})
    assert (result["status"], fleet.state(name)) == ("failed", before)
