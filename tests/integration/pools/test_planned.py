"""Claims that are bound to what check mode predicted for them."""

from ansible_collections.berth.infra.plugins.module_utils._pools.api import CLAIMS, POOLS
from tests.support.pools import ok

POOL = {"name": "nodes", "addresses": ["10.30.0.0/24"], "gateway": "first", "reserve_first": 9}


def _claims(yard, *names):
    return [{"name": name, "namespace": yard.namespace, "pool": "nodes"} for name in names]


def _in_waves(yard, context, *waves):
    POOLS.run(context, [POOL | {"namespace": yard.namespace}])
    return [outcome.values for names in waves for outcome in CLAIMS.run(context, _claims(yard, *names))]


def _apply(yard, planned):
    context = yard.context()
    specs = [CLAIMS.read(context, item)[1] for item in _claims(yard, *planned)]
    bound = [CLAIMS.as_planned(spec, values) for spec, values in zip(specs, planned.values(), strict=True)]
    return dict(zip(planned, CLAIMS.serve(context, bound), strict=True))


def test_predictions_in_a_predicted_pool_come_true(yard):
    predicted = _in_waves(yard, yard.context(check=True, exact=True), ["b", "a"], ["c"])
    assert [values["address"] for values in predicted] == ["10.30.0.10/24", "10.30.0.11/24", "10.30.0.12/24"]
    assert not yard.all("InClusterIPPool")
    assert _in_waves(yard, yard.context(), ["b", "a"], ["c"]) == predicted


def test_a_claim_gets_its_planned_address_or_none(yard):
    planned = dict(zip("abc", _in_waves(yard, yard.context(check=True, exact=True), "abc"), strict=True))
    ok(yard.pool(**POOL))
    assert ok(yard.claim("intruder"))["ip"] == "10.30.0.10"

    for _ in range(2):
        outcomes = _apply(yard, {"unplanned": {"address": None}} | planned)
        assert outcomes["a"].reason == "PlanChanged"
        assert f"10.30.0.10/24, but {yard.namespace}/intruder has taken it" in outcomes["a"].msg
        assert yard.held() == {
            "intruder": "10.30.0.10",
            "b": "10.30.0.11",
            "c": "10.30.0.12",
            "unplanned": "10.30.0.13",
        }
    assert "a" not in yard.all("IPAddressClaim")
    assert not ok(yard.claim("b"))["changed"]

    moved = _apply(yard, {"b": planned["c"], "c": planned["c"] | {"gateway": "10.30.0.254"}})
    assert "but it holds 10.30.0.11/24" in moved["b"].msg
    assert "its gateway is 10.30.0.1, not 10.30.0.254" in moved["c"].msg
    assert [outcome.values.get("ip") for outcome in moved.values()] == [None, None]
