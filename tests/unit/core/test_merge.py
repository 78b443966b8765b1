import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube import merge


@pytest.mark.parametrize(
    "wanted",
    [
        {"replicas": 0},
        {"spec": {"automountServiceAccountToken": False}},
        {"containers": [{"securityContext": {"allowPrivilegeEscalation": False}}]},
        {"volumes": [{"emptyDir": {}}]},
        {"labels": {"service-cert": ""}},
    ],
    ids=str,
)
def test_an_empty_value_that_the_server_stores_is_restored(wanted):
    live = {key: [{}] for key, value in wanted.items() if isinstance(value, list)}
    assert merge.difference(live, wanted) == wanted
    assert merge.difference(wanted, wanted) == {}


@pytest.mark.parametrize(
    "fields", [{"hostNetwork": False}, {"minReadySeconds": 0}, {"volumeMounts": []}, {"resources": {}}], ids=str
)
def test_an_empty_value_that_the_server_drops_is_no_difference(fields):
    assert merge.difference({"spec": {}, "list": [{}]}, {"spec": fields, "list": [fields]}) == {}
