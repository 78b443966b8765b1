"""What the planner of a set decides. The usual task is the set acme: native, without TLS, with one instance "a"."""

from tests.support.memcached_plans import BUNDLE, CA, SERVER, check, instance, not_installed
from tests.support.plan_tables import (
    ABSENT,
    ADOPT,
    CONTROLLED,
    FINALIZED,
    Row,
    deleted,
    edited,
    exists,
    ran,
    refuses,
    table,
)


def created(name):
    return [f"create {kind} {name}" for kind in ("Service", "StatefulSet", "PodDisruptionBudget")]


def removed(name):
    return [f"delete {kind} {name}" for kind in ("StatefulSet", "PodDisruptionBudget", "Service")]


TWO = {"instances": {"a": {}, "b": {}}}
TLS = {"tls": {"enabled": True}}
OPERATOR, AUTO = {"backend": "operator"}, {"backend": "auto"}
NEW, ROLLING, PENDING = "waiting: NoPodStarted", "waiting: PodsStarting", "waiting: OperatorPending"
ROLL = "roll StatefulSet a"
HEADLESS = {"spec": {"clusterIP": "None", "selector": {"app": "a", "service": "a"}}}

NATIVE = {
    "a new set is made in name order": Row(
        task=TWO,
        writes=[*created("a"), *created("b")],
        outcome=NEW,
        then={"ports": [11211], "Service a: spec clusterIP": "None"},
    ),
    "a set in order needs nothing": Row(given=[ran(**TWO)], task=TWO, then={"image_match": True}),
    "a deleted part is made again": Row(given=[ran(), deleted("Service a")], writes=["create Service a"]),
    "scaling rolls no pod": Row(
        given=[ran()],
        task=instance(replicas=2),
        writes=["update StatefulSet a"],
        outcome=ROLLING,
        then={"servers": ["a-0.a.acme.svc:11211", "a-1.a.acme.svc:11211"]},
    ),
    "a new cache size rolls": Row(given=[ran()], task=instance(cache_size=128), writes=[ROLL], outcome=ROLLING),
    "a new image rolls": Row(
        given=[ran()], task={"image": "memcached:2"}, writes=[ROLL], outcome=ROLLING, then={"image_match": False}
    ),
    "a dropped node selector rolls": Row(given=[ran(node_selector={"disk": "ssd"})], writes=[ROLL], outcome=ROLLING),
    "only the changed instance rolls": Row(
        given=[ran(**TWO)], task={"instances": {"a": {"max_connections": 99}, "b": {}}}, writes=[ROLL], outcome=ROLLING
    ),
    "a missing Topology leaves the instance as it is": Row(
        given=[ran()], task={"topology": "zones"}, outcome="waiting: TopologyMissing"
    ),
    "TLS closes the plain port": Row(
        given=[ran()],
        task=TLS,
        writes=[f"create {CA}", f"create {BUNDLE}", f"create {SERVER}", "update Service a", ROLL],
        outcome=ROLLING,
        then={"ports": [11212], "servers": ["a-0.a.acme.svc:11212"]},
    ),
    "plain_port opens it again": Row(
        given=[ran(**TLS)],
        task=TLS | instance(plain_port=True),
        writes=["update Service a", ROLL],
        outcome=ROLLING,
        then={"ports": [11212, 11211]},
    ),
    "Secrets go after the pods stop mounting them": Row(
        given=[ran(**TLS)],
        writes=["update Service a", ROLL, f"delete {SERVER}", f"delete {CA}", f"delete {BUNDLE}"],
        outcome=ROLLING,
    ),
    "one refused instance stops no other": Row(
        given=[refuses("create Service a")], task=TWO, writes=created("b"), outcome="failed: Forbidden"
    ),
}


@table(NATIVE)
def test_the_native_backend(row):
    check(row)


OPERATED = {
    "a new set is a Memcached for each instance": Row(
        task=OPERATOR | TWO,
        writes=["create Memcached a", "create Memcached b"],
        outcome=PENDING,
        then={
            "Memcached a: spec containerImage": "quay.io/podified-antelope-centos9/openstack-memcached:current-podified"
        },
    ),
    "a set in order needs nothing": Row(given=[ran(**OPERATOR)], task=OPERATOR),
    "scaling is one update": Row(
        given=[ran(**OPERATOR)],
        task=OPERATOR | instance(replicas=3),
        writes=["update Memcached a"],
        outcome=PENDING,
        then={"Memcached a: spec replicas": 3},
    ),
    "the task replaces the whole spec": Row(
        given=[ran(**OPERATOR), edited("Memcached a", {"spec": {"nodeSelector": {"disk": "ssd"}}})],
        task=OPERATOR,
        writes=["update Memcached a"],
        outcome=PENDING,
        then={"Memcached a: spec nodeSelector": None},
    ),
    "TLS leaves the plain port open": Row(
        task=OPERATOR | TLS,
        writes=[f"create {CA}", f"create {BUNDLE}", f"create {SERVER}", "create Memcached a"],
        outcome=PENDING,
        warns=["plain port"],
        then={"Memcached a: spec tls": {"secretName": "cert-a-svc", "caBundleSecretName": "acme-memcached-trust"}},
    ),
    "the plain port cannot be closed": Row(
        task=OPERATOR | TLS | instance(plain_port=False), outcome="failed: InvalidInput"
    ),
    "the kind is not installed": Row(
        given=[not_installed("Memcached")], task=OPERATOR, outcome="failed: KindNotInstalled"
    ),
}


@table(OPERATED)
def test_the_operator_backend(row):
    check(row)


BACKENDS = {
    "auto takes the operator if it is installed": Row(task=AUTO, writes=["create Memcached a"], outcome=PENDING),
    "auto is native otherwise": Row(given=[not_installed("Memcached")], task=AUTO, writes=created("a"), outcome=NEW),
    "auto keeps a native set native": Row(given=[ran()], task=AUTO, then={"backend": "native"}),
    "native objects go before the operator starts": Row(
        given=[ran()], task=OPERATOR, writes=[*removed("a"), "create Memcached a"], outcome=PENDING
    ),
    "native waits until the Memcached is gone": Row(
        given=[ran(**OPERATOR)], writes=["delete Memcached a"], outcome="waiting: Terminating"
    ),
    "and starts in the next run": Row(given=[ran(**OPERATOR), ran()], writes=created("a"), outcome=NEW),
}


@table(BACKENDS)
def test_the_choice_of_backend(row):
    check(row)


OWNERSHIP = {
    "a taken name stops only that instance": Row(
        given=[exists("Service a", HEADLESS)], task=TWO, writes=created("b"), outcome="failed: NotOwned"
    ),
    "adopt takes a headless Service for these pods": Row(
        given=[exists("Service a", HEADLESS)], task=ADOPT, writes=["update Service a", *created("a")[1:]], outcome=NEW
    ),
    "never one with a cluster IP": Row(
        given=[exists("Service a", HEADLESS, {"spec": {"clusterIP": "10.0.0.1"}})],
        task=ADOPT,
        outcome="failed: NotOwned",
    ),
    "never one for other pods": Row(
        given=[exists("Service a", HEADLESS, {"spec": {"selector": {"app": "shop"}}})],
        task=ADOPT,
        outcome="failed: NotOwned",
    ),
    "never one with a controller": Row(
        given=[exists("Service a", HEADLESS, CONTROLLED)], task=ADOPT, outcome="failed: NotOwned"
    ),
    "native keeps off a name that a Memcached has": Row(
        given=[exists("Memcached a")], task=ADOPT, outcome="failed: NotOwned"
    ),
    "an unmarked Memcached needs adopt": Row(given=[exists("Memcached a")], task=OPERATOR, outcome="failed: NotOwned"),
}


@table(OWNERSHIP)
def test_existing_objects(row):
    check(row)


REMOVAL = {
    "a dropped native instance": Row(given=[ran(**TWO)], writes=removed("b")),
    "a dropped operated instance": Row(given=[ran(**OPERATOR, **TWO)], task=OPERATOR, writes=["delete Memcached b"]),
    "its certificate goes and the CA stays": Row(
        given=[ran(**TLS, **TWO)], task=TLS, writes=[*removed("b"), "delete Secret cert-b-svc"]
    ),
    "absent removes the shared Secrets last": Row(
        given=[ran(**TLS)],
        task=ABSENT,
        writes=[*removed("a"), f"delete {SERVER}", f"delete {CA}", f"delete {BUNDLE}"],
        outcome="absent",
    ),
    "disabled removes too": Row(
        given=[ran(**OPERATOR)], task={"enabled": False}, writes=["delete Memcached a"], outcome="absent: Disabled"
    ),
    "another set and an unmarked object stay": Row(
        given=[ran(name="other"), exists("Memcached b")], task=ABSENT, outcome="absent"
    ),
    "what another controller has taken stays": Row(
        given=[ran(**OPERATOR), edited("Memcached a", CONTROLLED)], task=ABSENT, outcome="absent"
    ),
    "a finalizer makes it wait": Row(
        given=[ran(), edited("Service a", FINALIZED)], task=ABSENT, writes=removed("a"), outcome="waiting: Terminating"
    ),
    "the CA stays while an instance cannot be removed": Row(
        given=[ran(**TLS), refuses("delete StatefulSet a")], task=ABSENT, outcome="failed: Forbidden"
    ),
}


@table(REMOVAL)
def test_removal(row):
    check(row)
