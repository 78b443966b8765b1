"""What someone else has put into a set's namespace: namesakes, finalizers, and objects that hold anything."""

import random
import ssl

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET, SERVICE
from ansible_collections.berth.infra.plugins.module_utils._core.kube.marks.ownership import reference_to
from ansible_collections.berth.infra.plugins.module_utils._memcached.controllers import CONTROLLERS
from ansible_collections.berth.infra.plugins.module_utils._memcached.kinds import (
    BUDGET,
    CONTROL_PLANE,
    MEMCACHED,
    STATEFUL_SET,
    VERSION,
)
from tests.support.memcached import READY, Place, context_for
from tests.support.odd_values import ODD, paths, replaced

ONE = {"instances": {"a": {}}}
PORTS = [{"name": "http", "port": 80}]
lax_definitions = pytest.mark.parametrize("with_kinds", ["compact"], indirect=True)


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        (SERVICE, {"selector": {"app": "a"}, "ports": PORTS}),
        (SERVICE, {"clusterIP": "None", "selector": {"app": "shop"}, "ports": PORTS}),
        (BUDGET, {"maxUnavailable": 0, "selector": {"matchLabels": {"app": "shop"}}}),
    ],
)
def test_another_applications_object_is_not_adopted(place, kind, spec):
    place.create(kind, "a", spec=spec)
    with place.writing_nothing():
        refused = place.run(adopt=True, **ONE)
    assert refused["reason"] == "NotOwned" and "other pods" in refused["msg"]


def test_adoption_names_what_it_replaces_and_quotes_none_of_it(place):
    place.create(SERVICE, "a", spec={"clusterIP": "None", "selector": {"app": "a"}, "ports": PORTS})
    place.put_secret("cert-a-svc", {"tls.key": b"hunter2", "theirs": b"kept"})
    for check in (True, False):
        secret, service = place.run(check, adopt=True, tls={}, **ONE)["warnings"]
        assert secret.endswith("cert-a-svc replaces or removes its data.tls.key.") and service.endswith("spec.ports.")
    assert "warnings" not in place.run(adopt=True, tls={}, **ONE) and place.secret("cert-a-svc")["theirs"] == b"kept"


def test_a_set_is_absent_only_once_no_finalizer_holds_it(place):
    place.run(**ONE)
    place.patch(STATEFUL_SET, "a", metadata={"finalizers": ["example.test/hold"]})
    for changed in (True, False):
        held = place.run(state="absent")
        assert (held["reason"], held["changed"]) == ("Terminating", changed) and "example.test/hold" in held["msg"]
    place.patch(STATEFUL_SET, "a", metadata={"finalizers": None})
    assert place.run(state="absent")["status"] == "absent"


@pytest.mark.filterwarnings("ignore")  # The library's, about what the flipped bits make of a certificate.
def test_spoilt_certificates_and_marks_are_never_taken_for_a_bug(place):
    chance, names = random.Random(10), [f"s{n}" for n in range(24)]
    sets = [{"name": name, "instances": {name: {}}} for name in names]
    place.run(sets=sets, tls={})
    for name in names:
        secret = chance.choice([f"cert-{name}-svc", f"{name}-memcached-ca"])
        der = bytearray(ssl.PEM_cert_to_DER_cert(place.secret(secret)["tls.crt"].decode()))
        der[chance.randrange(len(der) - 72)] ^= 1 << chance.randrange(8)
        place.put_secret(secret, {"tls.crt": ssl.DER_cert_to_PEM_cert(bytes(der)).encode()})
        since = chance.choice(["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00", "soon"])
        marks = {"berth.infra/rotation": chance.choice(["retiring", "odd"]), "berth.infra/rotation-since": since}
        place.patch(SECRET, f"{name}-memcached-trust", metadata={"annotations": marks})
    assert {each["reason"] for each in place.run(sets=sets, tls={})["sets"]} == {"NoPodStarted", "UnusableCA"}


def test_a_set_that_cannot_be_described_hides_no_other(place):
    place.run(sets=[{"name": name, "instances": {name: {}}} for name in "abc"])
    place.patch(STATEFUL_SET, "a", metadata={"annotations": {"berth.infra/access": "[" * 100_000}})
    place.patch(STATEFUL_SET, "b", spec={"replicas": 1001})
    found = place.info()
    assert [each["reason"] for each in found["sets"]] == ["UnreadableMark", "Malformed", "NoPodStarted"]
    assert len(found["warnings"]) == 2


@lax_definitions
def test_an_odd_memcached_fails_only_its_set_and_can_be_removed(with_kinds, unique):
    place = Place(with_kinds, unique, backend="operator")
    status = {"readyCount": 1, "conditions": [READY | {"status": "False", "message": "why"}]}
    odd = [replaced(status, field, value) for field in list(paths(status))[1:] for value in ODD[:4]]
    sets = [{"name": f"s{n}", "instances": {f"s{n}": {}}} for n in range(len(odd))]
    place.run(sets=sets)
    for item, each in zip(sets, odd, strict=True):
        place.set_status(MEMCACHED, item["name"], **each)
    for result in (place.run(sets=sets), place.info()):
        assert {each["reason"] for each in result["sets"]} == {"Malformed", "NotReady", "OperatorPending"}
    assert {each["status"] for each in place.run(sets=sets, state="absent")["sets"]} == {"absent"}


@lax_definitions
def test_an_odd_control_plane_fails_alone_and_takes_nothing_that_another_controls(with_kinds, unique):
    place, (controller,) = Place(with_kinds, unique), CONTROLLERS
    template = {"resources": {"limits": {"cpu": "1"}}, "topologyRef": {"name": "t"}, "nodeSelector": {"a": "b"}}
    spec = {"memcached": {"templates": {"a": template}}, "tls": {"podLevel": {"enabled": False}}}
    odd = [replaced(spec, field, value) for field in list(paths(spec))[1:] for value in (7, ["odd"])]
    planes = [place.create(CONTROL_PLANE, f"p{n}", spec=each) for n, each in enumerate([{}, *odd])]
    released = {"conditions": [READY | {"type": "Initialized"}], "containerImages": {"infraMemcachedImage": "m:1"}}
    for plane in planes:
        place.create(VERSION, plane["metadata"]["name"])
        place.set_status(VERSION, plane["metadata"]["name"], **released)
    owners = [
        reference_to(CONTROL_PLANE, planes[0], controller=False),
        reference_to(SECRET, place.put_secret("boss", {})),
    ]
    place.create(MEMCACHED, "theirs", {"ownerReferences": owners}, spec={})

    outcomes = controller.serve(context_for(with_kinds.config()), CONTROL_PLANE, planes)
    assert [outcome.msg for outcome in outcomes if outcome.reason == "InternalError"] == []
    assert (outcomes[0].reason, outcomes[1].reason) == ("Disabled", "Malformed") and "theirs" in place.names(MEMCACHED)
