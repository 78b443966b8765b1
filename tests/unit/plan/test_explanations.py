"""What the plan says of each capability's changes."""

from dataclasses import replace

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.engine.explanation import by_object, plainly
from ansible_collections.berth.infra.plugins.module_utils._core.engine.outcome import Change, Outcome
from ansible_collections.berth.infra.plugins.module_utils._netbox.model.marks import Mark
from tests.support import argocd_plans, ingress_plans
from tests.support.memcached_plans import SetScene, instance
from tests.support.plan_tables import ABSENT, ADOPT, Row, deleted, edited, later, ran, table
from tests.support.short_plan import line, told
from tests.unit.argocd import test_registration_plans
from tests.unit.ingress import test_ingress_plans
from tests.unit.memcached import test_memcached_certificate_plans, test_memcached_plans

SCENES = {"memcached": SetScene, "ingress": ingress_plans._Ingress, "argocd": argocd_plans._ArgoCD}
TLS, OPERATOR = {"tls": {"enabled": True}}, {"backend": "operator"}
ROLL = "pods roll, the cache empties"
ROOT = {"spec": {"template": {"spec": {"securityContext": {"runAsNonRoot": False}}}}}
UNMARKED = {"metadata": {"labels": {"berth.infra/tenant": None}}}

IN_SCENES = {
    "a set is one item": ("memcached", [], TLS | instance(replicas=3), "+ a: 3 replicas of 64 MiB, TLS"),
    "scaling rolls no pod": (
        "memcached",
        [ran()],
        instance(replicas=3),
        "~ a: replicas 1 -> 3 (clients spread their keys anew, so part of the cache is lost)",
    ),
    "memory that follows the size is left out": (
        "memcached",
        [ran()],
        instance(cache_size=128),
        f"~ a: cache_size 64 -> 128 ({ROLL})",
    ),
    "memory that the user gives is not": (
        "memcached",
        [ran(**instance(resources={"limits": {"memory": "1Gi"}}))],
        instance(cache_size=128, resources={"limits": {"memory": "2Gi"}}),
        f"~ a: cache_size 64 -> 128, resources.limits.memory 1Gi -> 2Gi ({ROLL})",
    ),
    "one instance for another": (
        "memcached",
        [ran(instances={"a": {}, "b": {}})],
        {"instances": {"a": {}, "c": {}}},
        "~ instances.b: 1 replica of 64 MiB -> (none), "
        "instances.c: (none) -> 1 replica of 64 MiB (the cache b is lost)",
    ),
    "a renewal": ("memcached", [ran(**TLS), later(days=300)], TLS, f"~ {ROLL}, the server certificate of a is renewed"),
    "the operator rolls for one too": (
        "memcached",
        [ran(**TLS, **OPERATOR), later(days=300)],
        TLS | OPERATOR,
        f"~ {ROLL}, the server certificate of a is renewed",
    ),
    "back to the native backend": (
        "memcached",
        [ran(**OPERATOR)],
        {},
        "~ a: backend operator -> native (the cache a is lost)",
    ),
    "an edit that no option explains shows beside one that does": (
        "memcached",
        [ran(), edited("StatefulSet a", ROOT)],
        instance(max_connections=99),
        "~ a: max_connections 1024 -> 99; "
        f"StatefulSet acme/a: spec.template.spec.securityContext.runAsNonRoot false -> true ({ROLL})",
    ),
    "a lost part": ("memcached", [ran(), deleted("Service a")], {}, "~ Service acme/a is created"),
    "a mark is no line": ("memcached", [ran(), edited("Service a", UNMARKED)], {"part_of": "acme"}, None),
    "a removed set": ("memcached", [ran(**TLS)], ABSENT, "- a (the cache is lost)"),
    "a route": ("ingress", [], {}, "+ acme.example.test to service api:6443"),
    "its host": (
        "ingress",
        [ran(hostname="old.test:443")],
        {},
        "~ hostname: old.test -> acme.example.test (the old host name is no longer routed)",
    ),
    "its proxy": ("ingress", [ran(passthrough="nginx")], {"passthrough": "haproxy"}, "~ passthrough: nginx -> haproxy"),
    "an adoption": ("ingress", [ingress_plans.foreign_ingress()], ADOPT, "~ adopted"),
    "a registration": ("argocd", [], {}, f"+ {argocd_plans.SERVER} (Argo CD gets all rights in the cluster)"),
    "a rotation": ("argocd", [ran()], {"rotate_token": True}, "~ the token is replaced"),
    "a setting": ("argocd", [ran(project="a")], {"project": "b"}, "~ project: a -> b"),
    "fewer rights": (
        "argocd",
        [ran()],
        {"namespaces": ["a"]},
        "~ namespaces: (none) -> [a] (Argo CD gets all rights in a, Argo CD loses its rights in the cluster)",
    ),
}


@table(IN_SCENES)
def test_a_line_has_the_users_options_and_the_consequences(row):
    key, given, task, expected = row
    assert told(SCENES[key](), key, given, task) == expected


def planners_rows():
    """Every situation of the planners' own tables in which a run writes and does not fail."""
    modules = {
        test_memcached_plans: "memcached",
        test_memcached_certificate_plans: "memcached",
        test_ingress_plans: "ingress",
        test_registration_plans: "argocd",
    }
    for module, key in modules.items():
        for rows in (value for value in vars(module).values() if isinstance(value, dict)):
            for name, row in rows.items():
                if isinstance(row, Row) and row.writes and not row.outcome.startswith("failed"):
                    yield pytest.param(key, row, id=f"{key}-{name.replace(' ', '-')}")


@pytest.mark.parametrize(("key", "row"), list(planners_rows()))
def test_a_preview_says_what_the_run_does_and_only_marks_go_unsaid(key, row):
    scene = SCENES[key]()
    previewed = told(scene, key, row.given, row.task, check=True)
    assert scene.log == []
    assert told(scene, key, (), row.task) == previewed
    assert previewed or not list(by_object(scene.outcome.changes))


CLAIM, VALUE = "NetBox address claim acme/api", {"address": "10.0.0.1/32"}
LIVE = Mark("acme/api", "default", "acme")


def remarked(before, after, **fields):
    """An update of the record's mark, and of these fields, each given before and after."""
    old, new = ({name: pair[side] for name, pair in fields.items()} for side in (0, 1))
    return Change(CLAIM, VALUE | {"comments": str(before or "")} | old, VALUE | {"comments": str(after)} | new)


NEW_HASH = {"custom_fields": ({"hash": None}, {"hash": "a" * 40})}
CLAIMS = {
    "new, with its NetBox tenant": (
        Outcome.ready(**VALUE).after([Change("NetBox tenant acme", None, {}), Change(CLAIM, None, VALUE)]),
        {},
        "+ 10.0.0.1/32 (NetBox tenant acme is created)",
    ),
    "adopted": (Outcome.ready(**VALUE).after([remarked(None, LIVE, **NEW_HASH)]), ADOPT, "~ 10.0.0.1/32 is adopted"),
    "preserved": (
        Outcome.absent().after([remarked(LIVE, replace(LIVE, state="released", preserve=True))]),
        {},
        "- 10.0.0.1/32 (the address stays in NetBox, preserved)",
    ),
    "kept after an edit": (
        Outcome.ready(**VALUE).after([remarked(LIVE, LIVE, **NEW_HASH)]),
        {"on_change": "keep"},
        "~ 10.0.0.1/32 is kept under the claim's new settings",
    ),
    "a custom field that looks like a hash": (
        Outcome.ready(**VALUE).after([remarked(LIVE, LIVE, **NEW_HASH)]),
        {"custom_fields": {"hash": "a" * 40}},
        f"~ custom_fields.hash: (none) -> {'a' * 40}",
    ),
    "a twin goes": (
        Outcome.ready(**VALUE).after([Change(CLAIM, {"id": 7, "address": "10.0.0.9/32"}, None)]),
        {},
        "~ 10.0.0.9/32 is released",
    ),
    "only the mark": (Outcome.ready(**VALUE).after([remarked(LIVE, replace(LIVE, managed=("x",)))]), {}, None),
}


@table(CLAIMS)
def test_a_claims_line_says_what_becomes_of_its_values(row):
    outcome, options, expected = row
    assert line("netbox_addresses", outcome, **options) == expected


def test_a_pool_claim_that_only_reports_its_pools_upkeep_is_not_removed_or_added():
    counts = Change("InClusterIPPool acme/nodes", {"status": {"used": 2}}, {"status": {"used": 1}})
    swept = Change("IPAddress acme/gone", {"metadata": {}, "spec": {"address": "10.0.0.7", "prefix": 24}}, None)
    absent = Outcome.absent(namespace="acme")
    assert line("pool_claims", absent.after([counts]), name="web") is None
    said = line("pool_claims", absent.after([swept, counts]), name="web")
    assert said == "~ 10.0.0.7/24 is released, as no claim gone holds it"


def test_a_new_capability_is_explained_by_its_objects():
    before = {"metadata": {}, "spec": {"hard": {"pods": "20"}}}
    after = {"metadata": {"labels": {"berth.infra/tenant": "acme"}}, "spec": {"hard": {"pods": "30"}}}
    [change] = plainly(Outcome.ready().after([Change("ResourceQuota acme/q", before, after)]), {}).changes
    assert vars(change) == {"part": "ResourceQuota acme/q", "option": "spec.hard.pods", "before": "20", "after": "30"}
    made = plainly(Outcome.ready().after([Change("ResourceQuota acme/q", None, after)]), {})
    assert (made.action, made.label) == ("+", "ResourceQuota acme/q")
