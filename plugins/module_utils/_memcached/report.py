"""From what a plan has left in the cluster to the set's outcome. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from enum import StrEnum
from typing import Any

from .._core import clock
from .._core.engine.outcome import Outcome, Status
from .._core.kube import admission
from .._core.kube.kinds import SECRET, Obj, Ref, dig, is_terminating
from .._core.reasons import Reason
from .draft import Draft
from .kinds import WHOLE_SET
from .spec import Access
from .tls import pki, trust
from .workloads import native, operator
from .workloads.health import Health, health, image_of

RETURNS = ("namespace", "backend", "instances", "image_match", "certificates_expire_at", "ca_rotation")
_IMAGE_FIELDS = frozenset({"spec.template.spec.containers", "spec.containerImage"})


def report(draft: Draft) -> Outcome:
    spec, states = draft.spec, states_of(draft)
    instances = {}
    for instance in spec.instances:
        names = hosts(spec.namespace, instance.name, instance.replicas)
        instances[instance.name] = described(states[instance.name], names, draft.access[instance.name])
    secrets = [_stored(draft, ref) for ref in secrets_of(spec.namespace, draft.access.values())]
    outcome = summary(
        states,
        namespace=spec.namespace,
        backend=None if spec.absent else spec.backend,
        instances=instances,
        image_match=not troubled(states) and _images_match(draft),
        certificates_expire_at=earliest_expiry(secrets),
        ca_rotation=trust.phase_of(draft.latest(spec.bundle)),
    )
    if spec.absent and outcome.status == Status.READY:
        outcome = replace(_removal(draft, spec.absent), values=outcome.values)
    return outcome.warn(*draft.warnings)


def states_of(draft: Draft) -> dict[str, Health]:
    """Every instance's health. Also that of a dropped one which could not be removed, and of ``WHOLE_SET``."""
    states = {}
    for instance in draft.spec.instances:
        ref = draft.spec.workload(instance)
        if workload := draft.latest(ref):
            states[instance.name] = health(ref.kind, workload, just_changed=draft.changes_spec(ref))
        elif WHOLE_SET in draft.problems:
            states[instance.name] = Health.of(draft.problems[WHOLE_SET])
    for name, error in draft.problems.items():
        ready_replicas = states[name].ready_replicas if name in states else 0
        states[name] = Health.of(error, ready_replicas)
    return states


def _stored(draft: Draft, ref: Ref) -> Obj | None:
    """The latest object that the server has given a version. A certificate that is only predicted protects nobody."""
    before, after = draft.live.get(ref), draft.latest(ref)
    has_new_version = dig(after, "metadata", "resourceVersion") != dig(before, "metadata", "resourceVersion")
    return after if has_new_version else before


def _images_match(draft: Draft) -> bool:
    default = operator.IMAGE if draft.spec.uses_operator else native.IMAGE
    for instance in draft.spec.instances:
        ref = draft.spec.workload(instance)
        workload = draft.latest(ref) or {}
        is_rewritten = not _IMAGE_FIELDS.isdisjoint(admission.notes_on(workload))
        if image_of(ref.kind, workload) != (instance.image or default) and not is_rewritten:
            return False
    return True


def _removal(draft: Draft, reason: StrEnum) -> Outcome:
    """A set is absent only once no finalizer keeps any of it."""
    for ref in sorted(draft.owned):
        obj = draft.latest(ref)
        if obj and is_terminating(obj):
            finalizers = ", ".join(obj["metadata"].get("finalizers", ()))
            return Outcome(Status.WAITING, Reason.TERMINATING, f"{ref} is held by {finalizers}.")
    return Outcome(Status.ABSENT, reason)


def summary(states: Mapping[str, Health], **values: Any) -> Outcome:
    """The worst instance's status and reason, and each message once, after the instances that it is about."""
    unready = troubled(states)
    if not unready:
        return Outcome.ready(**values)
    names_by_msg: dict[str, list[str]] = {}
    for name, state in unready:
        names_by_msg.setdefault(state.msg, []).append(name)
    sentences = [msg if WHOLE_SET in names else f"{', '.join(names)}: {msg}" for msg, names in names_by_msg.items()]
    _, worst = unready[0]
    return Outcome(worst.status, worst.reason, " ".join(sentences), values)


def troubled(states: Mapping[str, Health]) -> list[tuple[str, Health]]:
    """The instances that are not ready, the worst first."""
    unready = [name for name in states if states[name].status != Status.READY]
    unready.sort(key=lambda name: (states[name].rank, name))
    return [(name, states[name]) for name in unready]


def hosts(namespace: str, name: str, replicas: int) -> list[str]:
    """A host name for each wanted replica, ready or not, so that clients' hashing stays put."""
    return [f"{name}-{index}.{name}.{namespace}.svc" for index in range(replicas)]


def described(state: Health, names: Iterable[str], access: Access) -> Obj:
    """An instance's entry in the result."""
    return {
        "status": str(state.status),
        "reason": str(state.reason),
        "ready_replicas": state.ready_replicas,
        "servers": [f"{host}:{access.tls_port or access.plain_port}" for host in names],
        **access._asdict(),
    }


def secrets_of(namespace: str, accesses: Iterable[Access]) -> list[Ref]:
    """The Secrets with these instances' certificates."""
    names = [name for access in accesses for name in (access.server_secret, access.client_secret)]
    return [SECRET.ref(namespace, name) for name in names if name]


def earliest_expiry(secrets: Iterable[Obj | None]) -> str | None:
    ends = [pair.expires for pair in map(pki.Pair.read, secrets) if pair]
    return clock.stamp(min(ends)) if ends else None
