"""The driver's short form, for an item that is a few Kubernetes objects and whose plan is a list of writes."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence
from dataclasses import replace
from typing import Any

from ..engine.driver import drive
from ..engine.job import Job
from ..engine.outcome import Outcome
from ..engine.plan import Plan, Steps, Warn
from ..task.context import Context
from . import admission
from .kinds import Obj, Ref, dig
from .writes import KubeWrite

Live = Mapping[Ref, Obj | None]
"""Objects as last seen. Read it with ``.get(ref)``: one that does not exist is missing or None."""


def made(write: KubeWrite) -> Steps[Obj | None]:
    """Yield the write, and a warning if admission has altered it. Gives the object as it is afterwards."""
    stored: Obj | None = yield write
    for warning in admission.warnings(write.ref, write.seen, stored):
        yield Warn(warning)
    return stored


def in_order(writes: Iterable[KubeWrite], live: MutableMapping[Ref, Obj | None]) -> Steps[None]:
    """Yield these writes, and keep ``live`` up to date. A second write to an object names what the first made of it."""
    written: set[Ref] = set()
    for write in writes:
        if write.ref in written:
            write = replace(write, seen=live[write.ref])
            if write.seen is None and write.verb != "create":
                continue
        live[write.ref] = yield from made(write)
        written.add(write.ref)


def settle(
    context: Context,
    title: str,
    observed: Live,
    plan: Callable[[Live], Sequence[KubeWrite]],
    report: Callable[[Live], Outcome],
) -> Outcome:
    """Plan from what was observed, make the writes, and report on what is there afterwards.

    After a conflict or a lost reply only the object concerned is read again.
    """
    job = Job(title, context.kube)
    live: ChainMap[Ref, Obj | None] = ChainMap({}, observed)  # type: ignore[arg-type]  # Only the first is written.

    def steps() -> Plan:
        yield from in_order(plan(live), live)
        return report(live)

    def plan_round(_: Sequence[Job]) -> list[tuple[Job, Plan]]:
        if isinstance(write := job.stopped_at, KubeWrite):
            live[write.ref] = context.kube.get(write.ref)
        return [(job, steps())]

    drive(context, [job], plan_round)
    return job.result


def amend(
    context: Context, ref: Ref, seen: Obj | None, plan: Callable[[Any], Sequence[KubeWrite]]
) -> tuple[Obj | None, Outcome]:
    """``settle`` for one object. Returns it as it is afterwards, or ``seen`` if the outcome is not ready.

    If ``seen`` has gone or been replaced by a namesake, ``plan`` is not asked and the object counts as missing.
    """
    result = seen

    def same(live: Live) -> Obj | None:
        obj = live.get(ref)
        return obj if seen is None or dig(obj, "metadata", "uid") == seen["metadata"].get("uid") else None

    def plan_if_same(live: Live) -> Sequence[KubeWrite]:
        return plan(same(live)) if seen is None or same(live) else []

    def keep(live: Live) -> Outcome:
        nonlocal result
        result = same(live)
        return Outcome.ready()

    outcome = settle(context, str(ref), {ref: seen}, plan_if_same, keep)
    return result, outcome
