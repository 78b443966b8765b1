"""Serve the admitted tenants' items, each after those that it needs: one batch for each section and wave.

A wave goes through the sections in their usual order. So there is only one, unless a reference points against it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..._core.engine.outcome import Outcome, Status
from ..._core.engine.stage import Section
from ..._core.task.context import Context
from .. import pool_records, renewals
from ..references.nodes import Node, Turn
from ..references.syntax import plain
from ..sections import SECTIONS
from . import batches
from .admission import Admission
from .batches import Request
from .course import Course, report
from .replacement import StoredPools


class _Asked(NamedTuple):
    course: Course
    node: Node
    request: Request


class _Withheld(NamedTuple):
    course: Course
    node: Node
    outcome: Outcome


def serve(context: Context, admissions: Sequence[Admission], sections: Sequence[Section]) -> None:
    """Serve these sections, and add each item's outcome to its tenant's run."""
    unwired = [admission for admission in admissions if admission.run.wiring is None]
    pools = StoredPools(context, [admission.run.tenant for admission in admissions if admission.run.wiring])
    due: dict[Turn, list[tuple[Course, Node]]] = defaultdict(list)
    for admission in admissions:
        if wiring := admission.run.wiring:
            course = Course(admission, wiring, sections, pools)
            for turn, nodes in course.turns.items():
                due[turn] += [(course, node) for node in nodes]
    first_wave = {Turn(0, SECTIONS.index(section)) for section in sections}
    place = {admission: index for index, admission in enumerate(admissions)}

    for turn in sorted(first_wave.union(due)):
        section = SECTIONS[turn.position]
        if turn.wave:
            context.trace(f"{section.variable}: wave {turn.wave + 1}, for the items that had to wait for others")
        asked, withheld = _ask(due[turn])
        if section not in sections:
            _read(context, section, asked, withheld)
            continue
        others = _requests(unwired, section) if turn in first_wave else []
        _serve(context, section, asked, others, place)
        _keep_alive(context, section, withheld)


def _requests(admissions: Sequence[Admission], section: Section) -> list[Request]:
    return [
        Request(admission, item)
        for admission in admissions
        if admission.has_namespace or not section.in_cluster
        for item in admission.run.tenant.items.get(section, ())
    ]


def _ask(due: Sequence[tuple[Course, Node]]) -> tuple[list[_Asked], list[_Withheld]]:
    asked, withheld = [], []
    for course, node in due:
        try:
            if request := course.request(node):
                asked.append(_Asked(course, node, request))
        except Exception as error:
            withheld.append(_Withheld(course, node, course.withhold(node, error)))
    return asked, withheld


def _serve(
    context: Context, section: Section, asked: Sequence[_Asked], others: Sequence[Request], place: dict[Admission, int]
) -> None:
    """One batch, in the inventory's order, so that a tenant's address does not depend on who has references."""
    by_request = {entry.request: entry for entry in asked}
    requests = sorted([*by_request, *others], key=lambda request: place[request.admission])
    for request, outcome in zip(requests, batches.serve(context, section, requests), strict=True):
        run = request.admission.run
        if entry := by_request.get(request):
            with run.guarded(request.item.field):
                entry.course.finish(entry.node, outcome)
        else:
            report(run, section, request.item, outcome)


def _reading(context: Context) -> Context:
    """It cannot write, and what it predicts stays out of the run's own preview."""
    reading = Context(context.params, replace(context.mode, check=True, gate=None), context.secrets)
    pool_records.tell_reader(context, reading)
    return reading


def _read(context: Context, section: Section, asked: Sequence[_Asked], withheld: Sequence[_Withheld]) -> None:
    """Learn the values of items whose stage the tags leave out."""
    if asked:
        context.trace(f"{section.variable}: only read, as the tags leave it out and other items refer to it")
    outcomes = batches.serve(context.shared(_reading), section, [entry.request for entry in asked])
    for (course, node, _), outcome in [*zip(asked, outcomes, strict=True), *((e, e.outcome) for e in withheld)]:
        with course.admission.run.guarded(node.field):
            course.finish_read(node, outcome)


def _keep_alive(context: Context, section: Section, withheld: Sequence[_Withheld]) -> None:
    """Report the items that were not served, after renewing the tokens and certificates that they have."""
    renewable = [entry for entry in withheld if section.capability.maintain and not entry.node.item.is_absent]
    renewed = renewals.renew(context, section, [plain(entry.node.options) for entry in renewable])
    by_node = {entry.node: renewal for entry, renewal in zip(renewable, renewed, strict=True)}
    for course, node, outcome in withheld:
        with course.admission.run.guarded(node.field):
            course.finish(node, _with_renewal(outcome, by_node[node]) if node in by_node else outcome)


def _with_renewal(outcome: Outcome, renewal: Outcome) -> Outcome:
    if renewal.status == Status.ABSENT:
        return outcome
    outcome = replace(outcome, values={**outcome.values, **renewal.values})
    if renewal.status == Status.FAILED:
        outcome = outcome.warn(f"An item that waits for its input could not be renewed. {renewal.msg}")
    return outcome.after(renewal.changes).warn(*renewal.warnings)
