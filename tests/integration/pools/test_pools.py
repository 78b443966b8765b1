"""ip_pool and ip_pool_info against a real API server, with only the rights that they ask for."""

from tests.support.pools import GROUP, PAUSED, named, ok


def test_a_pool_gets_its_finalizer_and_counts_and_a_rerun_writes_nothing(yard):
    made = ok(yard.pool(addresses=["10.30.0.0/24", "10.30.1.10 - 10.30.1.20"], prefix="/23"))
    assert made["changed"] and made["counts"] == {"total": 265, "used": 0, "free": 265, "out_of_range": 0}
    stored = yard.get("InClusterIPPool", "nodes")
    assert stored["spec"]["addresses"] == ["10.30.0.0/24", "10.30.1.10-10.30.1.20"]
    assert stored["metadata"]["finalizers"] == [f"{GROUP}/ProtectPool"]
    assert yard.counts() == {"total": 265, "used": 0, "free": 265, "outOfRange": 0}
    mark = yard.cluster.mark()
    again = yard.pool(addresses="10.30.0.0/24, 10.30.1.10-10.30.1.20", prefix=23)
    assert (again["changed"], again["diff"], yard.writes(mark)) == (False, [], [])


def test_a_cidr_is_enough_and_addresses_in_use_cannot_be_kept_back(yard):
    short = {"prefix": None, "gateway": "first", "reserve_first": 9}
    pool = ok(yard.pool(**short))
    assert (pool["gateway"], pool["prefix_length"]) == ("10.30.0.1", 24)
    claim = ok(yard.claim("a"))
    assert (claim["address"], claim["gateway"]) == ("10.30.0.10/24", "10.30.0.1")
    assert not ok(yard.pool(excluded_addresses=["10.30.0.1-10.30.0.9"]))["changed"]
    assert yard.pool(**short | {"reserve_first": 10})["reason"] == "PoolInUse"


def test_check_mode_predicts_a_pool_and_writes_nothing(yard):
    planned = ok(yard.pool(check=True))
    assert planned["changed"] and planned["counts"]["free"] == 253
    assert "10.30.0.0/24" in planned["diff"][0]["after"]
    assert yard.all("InClusterIPPool") == {}


def test_options_that_are_dropped_leave_the_spec(yard):
    ok(yard.pool(excluded_addresses=["10.30.0.0/28"], reuse_grace_period=5, allocate_reserved_addresses=True))
    assert yard.pool(gateway=None)["counts"]["total"] == yard.counts()["total"] == 254
    assert yard.get("InClusterIPPool", "nodes")["spec"] == {"addresses": ["10.30.0.0/24"], "prefix": 24}


def test_a_pool_in_use_can_grow_but_neither_shrink_over_an_address_nor_go(yard):
    ok(yard.pool())
    ok(yard.claim("a"))
    mark = yard.cluster.mark()
    for change in ({"addresses": ["10.30.0.3-10.30.0.9"]}, {"gateway": "10.30.0.2"}, {"state": "absent"}):
        refused = yard.pool(**change)
        assert refused["reason"] == "PoolInUse" and f"10.30.0.2 ({yard.namespace}/a)" in refused["msg"]
        assert refused["failed"]
    assert yard.writes(mark) == []
    grown = ok(yard.pool(addresses=["10.30.0.0/23"], prefix=23))
    assert grown["counts"]["free"] == 508
    assert any("keep theirs" in warning for warning in grown["warnings"])
    assert yard.claim("a")["address"] == "10.30.0.2/24"
    ok(yard.claim("a", state="absent"))
    assert [yard.pool(state="absent")["changed"] for _ in range(2)] == [True, False]
    assert yard.all("InClusterIPPool") == {}


def test_with_the_skip_annotation_a_pool_in_use_is_deleted_and_held_by_its_finalizer(yard):
    ok(yard.pool(annotations={f"{GROUP}/skip-validate-delete-webhook": ""}))
    ok(yard.claim("a"))
    assert yard.pool(state="absent")["status"] == "waiting"
    assert (yard.claim("a")["ip"], yard.claim("b")["reason"]) == ("10.30.0.2", "PoolTerminating")
    ok(yard.claim("a", state="absent"))
    assert yard.pool(state="absent")["status"] == "absent"
    assert yard.all("InClusterIPPool") == {}


def test_an_address_out_of_range_blocks_no_metadata_edit_and_takes_no_room(yard):
    small = {"addresses": ["10.30.0.10-10.30.0.11"]}
    ok(yard.pool(**small))
    for last in (10, 98, 99):
        yard.make_address(f"held-{last}", f"10.30.0.{last}")
    edited = ok(yard.pool(labels={"tier": "gold"}, **small))
    assert edited["counts"] == {"total": 2, "used": 3, "free": 1, "out_of_range": 2}
    assert yard.counts() == {"total": 2, "used": 3, "free": -1, "outOfRange": 2}
    assert yard.claim("a")["ip"] == "10.30.0.11"


def test_a_foreign_pool_stays_unless_it_is_adopted(yard):
    before = yard.make("InClusterIPPool", "nodes", {"addresses": ["10.9.0.0/24"], "prefix": 24})
    assert yard.pool(state="absent")["changed"] is False
    assert "adopt" in yard.pool()["msg"]
    assert yard.get("InClusterIPPool", "nodes") == before
    assert ok(yard.pool(adopt=True))["changed"]
    assert yard.pool()["changed"] is False


def test_a_pause_that_someone_else_set_stays_until_paused_is_false(yard):
    ok(yard.pool())
    yard.edit("InClusterIPPool", "nodes", annotations={PAUSED: ""})
    assert yard.pool()["changed"] is False
    assert yard.pool(paused=False)["changed"]
    assert PAUSED not in yard.get("InClusterIPPool", "nodes")["metadata"]["annotations"]


def test_overlapping_pools_get_a_warning_that_names_both(yard, network):
    stem = network(24).removesuffix("0/24")
    first, second = f"{yard.namespace}-a", f"{yard.namespace}-b"
    shape = {"scope": "cluster", "addresses": [f"{stem}10-{stem}20"], "gateway": None}
    assert "warnings" not in yard.pool(first, **shape)
    for result in (yard.pool(second, **shape), yard.pool(pools=[{"name": first}, {"name": second}], **shape)):
        (warning,) = ok(result)["warnings"]
        assert first in warning and second in warning and f"{stem}10-{stem}20" in warning


def test_a_prefix_pool_keeps_its_type_and_length_and_goes_by_name_alone(yard):
    ok(yard.pool("pods", prefixes=["FD00::/62"]))
    assert yard.claim("a", pool="pods")["address"] == "fd00::/64"
    assert yard.pool("pods", prefixes=["fd00::/62"], allocation_prefix_length=63)["reason"] == "PoolChanged"
    assert yard.pool("pods")["reason"] == "PoolChanged"
    assert yard.pool("pods", prefixes=["fd00::/62"], excluded_prefixes=["fd00::5"])["reason"] == "PoolInUse"
    ok(yard.claim("a", pool="pods", state="absent"))
    assert yard.pool("pods", state="absent")["changed"]
    assert yard.all("InClusterPrefixPool") == {}


def test_one_bad_pool_stops_no_other(yard):
    items = [
        {"name": "bad", "addresses": ["10.30.0.9-10.30.0.2"]},
        {"name": "good"},
        {"name": "far", "namespace": "x0"},
    ]
    result = yard.pool(pools=[*items, {"name": "twin"}, {"name": "twin"}])
    reasons = [pool["reason"] for pool in result["pools"]]
    assert reasons == ["InvalidInput", "Ready", "NamespaceMissing", "Duplicate", "Duplicate"]
    assert list(yard.all("InClusterIPPool")) == ["good"]


def test_info_gives_ranges_true_counts_and_holders(yard):
    ok(yard.pool(excluded_addresses=["10.30.0.100"], part_of="acme"))
    ok(yard.claim(claims=named(2)))
    yard.make_address("twin", "10.30.0.3")
    yard.make("InClusterIPPool", "broken", {"addresses": ["nonsense"], "prefix": 24})
    broken, nodes = yard.info()
    assert "nonsense" in broken["error"] and broken["counts"] is None
    assert [tuple(span.values()) for span in nodes["ranges"]] == [
        ("10.30.0.2", "10.30.0.99"),
        ("10.30.0.101", "10.30.0.254"),
    ]
    assert (nodes["part_of"], nodes["counts"]) == ("acme", {"total": 252, "used": 3, "free": 250, "out_of_range": 0})
    holders = [(holder["name"], holder["ip"], holder["duplicate"]) for holder in nodes["holders"]]
    assert holders == [("c0", "10.30.0.2", False), ("c1", "10.30.0.3", True), ("twin", "10.30.0.3", True)]
    assert [pool["holders"] for pool in yard.info(name="nodes", holders=False)] == [None]
    assert yard.info(name="other") == []
