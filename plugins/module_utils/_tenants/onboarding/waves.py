"""Serve the admitted tenants' items, each after those that it needs."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.engine.stage import Section
from ..._core.task.context import Context
from ..tenant_run import NamedOutcome
from . import batches
from .admission import Admission
from .batches import Request


def serve(context: Context, admissions: Sequence[Admission], sections: Sequence[Section]) -> None:
    """Serve these sections, and add each item's outcome to its tenant's run."""
    for section in sections:
        requests = [
            Request(admission, item)
            for admission in admissions
            if admission.has_namespace or not section.in_cluster
            for item in admission.run.tenant.items.get(section, ())
        ]
        for request, outcome in zip(requests, batches.serve(context, section, requests), strict=True):
            request.admission.run.add(NamedOutcome(request.item.field, outcome, section, request.item.name))
