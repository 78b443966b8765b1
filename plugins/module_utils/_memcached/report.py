"""What a set tells its user."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from enum import StrEnum
from typing import Any

from .._core import clock
from .._core.engine.outcome import Outcome, Status
from .._core.kube.kinds import SECRET, Obj, Ref, is_terminating
from .._core.reasons import Reason
from .apply import Applied
from .draft import Access
from .tls import pki, trust
from .workloads import native, operator
from .workloads.health import Health, health, image_of

RETURNS = ("namespace", "backend", "instances", "image_match", "certificates_expire_at", "ca_rotation")


def hosts(namespace: str, name: str, replicas: int) -> list[str]:
    """One for each wanted replica, ready or not, so that clients' hashing stays put."""
    return [f"{name}-{index}.{name}.{namespace}.svc" for index in range(replicas)]


def described(state: Health, names: Iterable[str], access: Access) -> Obj:
    servers = [f"{host}:{access.tls_port or access.plain_port}" for host in names]
    condition = {"status": str(state.status), "reason": str(state.reason), "ready_replicas": state.ready_replicas}
    return condition | {"servers": servers} | access._asdict()


def secrets_of(namespace: str, accesses: Iterable[Access]) -> list[Ref]:
    return [
        SECRET.ref(namespace, name) for each in accesses for name in (each.server_secret, each.client_secret) if name
    ]


def earliest_expiry(secrets: Iterable[Obj | None]) -> str | None:
    ends = [pair.expires for secret in secrets if (pair := pki.Pair.read(secret))]
    return clock.stamp(min(ends)) if ends else None


def troubled(states: Mapping[str, Health]) -> list[tuple[str, Health]]:
    """The instances that are not ready, the worst first."""
    unready = ((name, state) for name, state in states.items() if state.status != Status.READY)
    return sorted(unready, key=lambda entry: (entry[1].rank, entry[0]))


def summary(states: Mapping[str, Health], **values: Any) -> Outcome:
    if not (unready := troubled(states)):
        return Outcome.ready(**values)
    names_by_msg: dict[str, list[str]] = {}
    for name, state in unready:
        names_by_msg.setdefault(state.msg, []).append(name)
    msg = " ".join(f"{', '.join(names)}: {text}" if all(names) else text for text, names in names_by_msg.items())
    return Outcome(unready[0][1].status, unready[0][1].reason, msg, values)


def states_of(applied: Applied) -> dict[str, Health]:
    """Every instance's health. Also that of a dropped one which could not be removed, and under "" the set's."""
    draft, states = applied.draft, {}
    for instance in draft.spec.instances:
        if workload := applied.live.get(ref := draft.spec.workload(instance)):
            states[instance.name] = health(ref.kind, workload, just_changed=draft.changes_spec(ref))
        elif "" in draft.problems:
            states[instance.name] = Health.of(draft.problems[""])
    for name, error in draft.problems.items():
        states[name] = Health.of(error, states[name].ready_replicas if name in states else 0)
    return states


def _images_match(applied: Applied, states: Mapping[str, Health]) -> bool:
    spec = applied.draft.spec
    default = operator.IMAGE if spec.backend == "operator" else native.IMAGE
    return not troubled(states) and all(
        image_of(ref.kind, applied.live[ref] or {}) == (instance.image or default)
        for instance in spec.instances
        for ref in [spec.workload(instance)]
    )


def report(applied: Applied, *, check: bool) -> Outcome:
    """Check mode gives the expiry of the certificates that are stored, which is what an audit asks."""
    draft, spec, states = applied.draft, applied.draft.spec, states_of(applied)
    stored = draft.live if check else applied.live
    outcome = summary(
        states,
        namespace=spec.namespace,
        backend=None if spec.absent else spec.backend,
        instances={
            each.name: described(states[each.name], hosts(spec.namespace, each.name, each.replicas), access)
            for each in spec.instances
            for access in [draft.access[each.name]]
        },
        image_match=_images_match(applied, states),
        certificates_expire_at=earliest_expiry(map(stored.get, secrets_of(spec.namespace, draft.access.values()))),
        ca_rotation=trust.phase_of(applied.live.get(spec.bundle)),
    )
    if spec.absent and outcome.status == Status.READY:
        outcome = replace(_removal(applied, spec.absent), values=outcome.values)
    return outcome.warn(*draft.warnings)


def _removal(applied: Applied, reason: StrEnum) -> Outcome:
    """A set is absent only once no finalizer holds any of it."""
    for ref in sorted(applied.draft.held):
        if (obj := applied.live.get(ref)) and is_terminating(obj):
            held = ", ".join(obj["metadata"].get("finalizers", ()))
            return Outcome(Status.WAITING, Reason.TERMINATING, f"{ref} is held by {held}.")
    return Outcome(Status.ABSENT, reason)
