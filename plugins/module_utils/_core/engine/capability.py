"""What every capability does with a list of items: parse each, converge them as one batch, and wait."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

from ..errors import InvalidInput, as_failure
from ..libraries import require
from ..reasons import Reason
from ..task.context import Context
from ..task.options import Options, Params, as_dict, given, validate
from .isolation import isolated
from .outcome import Outcome, Status

S = TypeVar("S")
Reader = Callable[[Params], tuple[Params, S]]
"""Gives an item's checked options, and its spec."""

MAX_ITEMS = 50_000
_LONGEST_NAME = 1000
_NAME_BITS = 1024
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 5.0
ITEM_OPTIONS: Options = {
    "name": {"type": "str"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "adopt": {"type": "bool", "default": False},
    "part_of": {"type": "str"},
    "wait": {"type": "bool", "default": False},
    "wait_timeout": {"type": "int", "default": 300},
}


@dataclass(frozen=True)
class Owned(Generic[S]):
    """Something of a tenant's, found by its marks, with the spec that removes it."""

    tenant: str
    namespace: str
    name: str
    removal: S
    forced: S | None = None
    """The removal under ``offboard_force``, where that overrides something."""
    is_roles: bool = False
    """Whether the ``tenant`` role alone has served it: see ``served_by.py``. Only then is it pruned."""


@dataclass(frozen=True)
class Capability(Generic[S]):
    """One kind of item, and ``S`` is its frozen spec."""

    plural: str
    """The option that lists items, and the result's key."""
    options: Options
    """One item's options, ``ITEM_OPTIONS`` included."""
    required: tuple[str, ...]
    parse: Callable[[Params], S]
    """From checked options, with ``installation`` and ``by_role`` added. Pure; raises ``InvalidInput``."""
    identity: Callable[[S], str]
    """What two items of one list may not share, in words."""
    converge: Callable[[Context, Sequence[S]], Sequence[Outcome]]
    """Observe, plan and apply for the whole batch. One outcome for each spec, in order."""
    returns: tuple[str, ...]
    """The keys that every item reports, null where unknown."""
    owned: Callable[[Context], Sequence[Owned[S]]]
    """All that this installation holds for tenants, for offboarding and the audit."""
    needs: tuple[str, ...] = ()
    """Libraries besides those of the clients."""
    obstacles: Callable[[Context, Sequence[S]], Sequence[Outcome]] | None = None
    """What would stop these removals, each a part of its whole tenant's. Sends no write.

    One outcome for each spec, in order: ``absent`` if nothing stands in the way, otherwise failed with every obstacle.
    """
    as_planned: Callable[[S, Mapping[str, Any]], S] | None = None
    """The spec, bound to the values that a saved plan predicted for it, as ``returns`` names them.

    It then gets those values or fails with ``PlanChanged``. Nothing is pinned: later runs see an ordinary claim.
    """
    maintain: Callable[[Context, Sequence[S]], Sequence[Outcome]] | None = None
    """Renew the tokens and certificates that are due, of the items that exist, and change nothing else."""

    def run(
        self, context: Context, items: Sequence[Any], defaults: Params | None = None, *, read: Reader[S] | None = None
    ) -> list[Outcome]:
        """An outcome for each item, given as raw options. ``read`` takes the place of this capability's own."""
        read = read or partial(self.read, context, defaults=defaults)
        if len(items) > MAX_ITEMS:
            raise InvalidInput(f"{self.plural} has {len(items)} items; the limit is {MAX_ITEMS}. Split the task.")
        require(*self.needs)
        outcomes: dict[int, Outcome] = {}
        specs: dict[int, S] = {}
        waits: dict[int, int] = {}
        tenants: dict[int, str | None] = {}
        for index, item in enumerate(items):
            try:
                params, specs[index] = read(as_dict(item, f"{self.plural}[{index}]"))
            except Exception as error:
                outcomes[index] = Outcome.of(error)
                continue
            tenants[index] = params["part_of"] and params["part_of"].strip()
            if params["wait"] and not context.check:  # A prediction would not come true by waiting.
                waits[index] = params["wait_timeout"]
        outcomes |= self._refuse_twins(context, specs, tenants)
        for index, refusal in outcomes.items():
            context.trace(f"{_title(items[index], defaults or {})}: not served: {refusal.summary}")
        batch = {index: spec for index, spec in specs.items() if index not in outcomes}
        outcomes |= self._converge_and_wait(context, batch, waits)
        blank = dict.fromkeys(self.returns)
        return [replace(outcome, values={**blank, **outcome.values}) for _, outcome in sorted(outcomes.items())]

    def read(self, context: Context, item: Params, defaults: Params | None = None) -> tuple[Params, S]:
        """One item's checked options, and its spec."""
        params = validate(self.options, {**defaults, **given(self.options, item)} if defaults else item)
        for name in self.required:
            if params[name] is None:
                raise InvalidInput(f"{name} is required.")
        of_context = {"installation": context.installation, "by_role": context.mode.by_role}
        return params, self.parse(params | of_context)

    def _refuse_twins(
        self, context: Context, specs: Mapping[int, S], tenants: Mapping[int, str | None]
    ) -> dict[int, Outcome]:
        """Of several items for one thing, only that of the tenant who holds it is served.

        Where nobody holds it, or one tenant lists it twice, there is no telling which is meant.
        """
        groups: dict[str, list[int]] = defaultdict(list)
        for index, spec in specs.items():
            groups[self.identity(spec)].append(index)
        twins = {identity: group for identity, group in groups.items() if len(group) > 1}
        contested = {identity for identity, group in twins.items() if len({tenants[index] for index in group}) > 1}
        owners: dict[str, set[str]] = {}
        doubt = ""
        try:
            owners = self._owners(context, contested) if contested else {}
        except Exception as error:
            doubt = f" Berth could not see who holds it: {as_failure(error).msg}"
        refused: dict[int, Outcome] = {}
        for identity, group in twins.items():
            owning = [index for index in group if tenants[index] in owners.get(identity, ())]
            if len(owning) == 1:
                group.remove(owning[0])
                msg = f"{identity} belongs to tenant {tenants[owning[0]]}. Choose another name or namespace."
            else:
                msg = f"{identity} is listed {len(group)} times. Keep one.{doubt}"
            refused |= dict.fromkeys(group, Outcome(Status.FAILED, Reason.DUPLICATE, msg))
        return refused

    def _owners(self, context: Context, identities: Collection[str]) -> dict[str, set[str]]:
        """The tenants that hold each of these things."""
        owners: dict[str, set[str]] = defaultdict(set)
        for owned in self.owned(context):
            identity = self.identity(owned.removal)
            # What was found says where it is ("Cluster a in argocd"). An item may leave that to a default.
            for spelling in (identity, identity.rpartition(" in ")[0]):
                if spelling in identities:
                    owners[spelling].add(owned.tenant)
        return owners

    def serve(self, context: Context, specs: Sequence[S]) -> Sequence[Outcome]:
        """``converge``, where a failure of the whole batch is every item's outcome and a bug only one item's."""
        return isolated(partial(self.converge, context), specs, self.identity) if specs else []

    def _converge_and_wait(
        self, context: Context, specs: Mapping[int, S], waits: Mapping[int, int]
    ) -> dict[int, Outcome]:
        """Serve all, and then again those that wait. ``waits`` has the seconds that each of them allows."""
        started, pause = time.monotonic(), _FIRST_PAUSE
        outcomes = dict(zip(specs, self.serve(context, list(specs.values())), strict=True))
        while True:
            waited = time.monotonic() - started
            waiting = [index for index in specs if index in waits and outcomes[index].status == Status.WAITING]
            again = []
            for index in waiting:
                if waited < waits[index]:
                    again.append(index)
                else:
                    outcomes[index] = _timed_out(outcomes[index], waits[index])
                if context.mode.trace:
                    progress = f"after {waited:.1f} s of {waits[index]} s: {outcomes[index].summary}"
                    context.trace(f"{self.identity(specs[index])}: {progress}")
            if not again:
                return outcomes
            context.progress(f"waiting for {len(again)} of {len(specs)}: {outcomes[again[0]].msg}")
            time.sleep(min(pause, *(waits[index] - waited for index in again)))
            pause = min(pause * 1.5, _LONGEST_PAUSE)
            served = self.serve(context, [specs[index] for index in again])
            for index, outcome in zip(again, served, strict=True):
                outcomes[index] = outcome.after(outcomes[index].changes).warn(*outcomes[index].warnings)


def _timed_out(waiting: Outcome, seconds: int) -> Outcome:
    msg = f"Still waiting after {seconds} s: {waiting.msg}"
    return replace(waiting, status=Status.FAILED, reason=Reason.WAIT_TIMEOUT, msg=msg)


def shown_option(name: str, item: object, defaults: Params) -> str | None:
    """An option of an item that may not have been checked, such as its name, if it can be shown as text."""
    own = item.get(name) if isinstance(item, Mapping) else None
    value = own or defaults.get(name)
    if isinstance(value, int) and value.bit_length() <= _NAME_BITS:
        return str(value)
    return value[:_LONGEST_NAME] if isinstance(value, str) else None


def _title(item: object, defaults: Params) -> str:
    """Names an item that has no spec, for the trace."""
    name = shown_option("name", item, defaults) or "(no name)"
    tenant = shown_option("part_of", item, defaults)
    return f"{name} of tenant {tenant}" if tenant else name
