from itertools import permutations

import pytest

from ansible_collections.berth.infra.plugins.module_utils._memcached.kinds import STATEFUL_SET
from ansible_collections.berth.infra.plugins.module_utils._memcached.workloads.health import has_rolled, health, worst


def condition(kind, status, severity=None, day=1):
    return {"type": kind, "status": status, "severity": severity, "lastTransitionTime": f"2024-01-0{day}T00:00:00Z"}


def test_conditions_rank_by_severity_then_by_the_latest_then_by_type():
    ranked = [
        condition("Z", "False", "Error"),
        condition("Y", "False", "Warning", day=3),
        condition("A", "False", "Warning", day=2),
        condition("B", "False", "Warning", day=2),
        condition("C", "False", "Info", day=9),
        condition("D", "Unknown", day=9),
    ]
    for start in range(len(ranked)):
        for order in permutations([*ranked[start:][:4], condition("Ready", "True", day=9)]):
            assert worst(order) == ranked[start]


@pytest.mark.parametrize(
    ("observed", "pods", "ready", "updated", "reason", "rolled"),
    [
        (2, 3, 3, 3, "Ready", True),
        (1, 3, 3, 3, "PodsStarting", False),
        (2, 3, 3, 2, "PodsStarting", False),
        (2, 4, 3, 3, "PodsStarting", False),
        (2, 3, 2, 3, "PodsStarting", True),
        (None, 0, 0, 0, "NoPodStarted", True),
    ],
)
def test_a_stateful_set_is_judged_by_its_present_generation(observed, pods, ready, updated, reason, rolled):
    status = {"observedGeneration": observed, "replicas": pods, "readyReplicas": ready, "updatedReplicas": updated}
    workload = {"metadata": {"generation": 2}, "spec": {"replicas": 3}, "status": status}
    assert (health(STATEFUL_SET, workload).reason, has_rolled(STATEFUL_SET, workload)) == (reason, rolled)
