"""The one place where items of a section go to their capability, however many tenants they belong to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..._core.engine.capability import MAX_ITEMS
from ..._core.engine.outcome import Outcome
from ..._core.engine.stage import Section
from ..._core.task.context import Context
from ..._core.task.options import Params
from ..saved import binding
from ..tenant import Item
from ..tenant_run import for_all
from .admission import Admission
from .adoption import Originals


@dataclass(frozen=True, eq=False)
class Request:
    """One item of an admitted tenant, with every reference replaced by its value."""

    admission: Admission
    item: Item
    adjust: Callable[[Any], Any] | None = None
    """Gives the item's spec what the tenant's other items mean for it."""


def serve(context: Context, section: Section, requests: Sequence[Request]) -> list[Outcome]:
    """An outcome for each request, in order."""
    by_owner = {(request.admission.run.tenant.name, request.item.name): request for request in requests}

    def read(options: Params) -> tuple[Params, Any]:
        request = by_owner[options["part_of"], str(options["name"])]
        params, spec = _read(context, section, request)
        return params, _completed(context, section, request, spec)

    run = partial(section.capability.run, context, read=read)
    outcomes: list[Outcome] = []
    for start in range(0, len(requests), MAX_ITEMS):
        part = requests[start : start + MAX_ITEMS]
        context.progress(f"{section.variable}: {len(requests) - start} to look at")
        context.trace(f"{section.variable}: {len(part)} to serve")
        outcomes += for_all(run, [request.item.options for request in part])
    served = zip(requests, outcomes, strict=True)
    return [binding.told(request.admission.run, section, request.item.key, outcome) for request, outcome in served]


def _adopts(request: Request) -> bool:
    return request.admission.run.tenant.adopt and not request.item.is_absent


def _read(context: Context, section: Section, request: Request) -> tuple[Params, Any]:
    capability = section.capability
    if not _adopts(request):
        return request.admission.run.read(section, request.item.options)
    adopting = replace(capability, parse=lambda params: capability.parse({**params, "adopts_unmarked": True}))
    return adopting.read(context, request.item.options)


def _completed(context: Context, section: Section, request: Request, spec: Any) -> Any:
    """The item's spec, with all that the role knows beyond its options. An error fails only this item."""
    admission = request.admission
    if not section.in_cluster:
        if admission.netbox_error:
            raise admission.netbox_error
        spec = admission.complete(spec)
    if _adopts(request) and (hold := context.shared(Originals).hold_on(spec)):
        admission.run.still_held[section, request.item.key] = hold
    if request.adjust:
        spec = request.adjust(spec)
    return binding.bound(admission.run, section, request.item.key, spec)
