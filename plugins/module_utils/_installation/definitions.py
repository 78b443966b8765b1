"""Install resource definitions where the cluster has none. One that is there is never touched."""

from __future__ import annotations

import time
from collections.abc import Sequence

from .._core import steps
from .._core.context import Context
from .._core.errors import BerthError
from .._core.kinds import CRD, Obj, dig
from .._core.outcome import Outcome
from .._core.ownership import INSTALLATION
from .._core.settle import Live, settle


def install(context: Context, definitions: Sequence[Obj]) -> list[Outcome]:
    present = {CRD.ref_of(obj): obj for obj in context.kube.list(CRD, metadata_only=True)}

    def one(definition: Obj) -> Outcome:
        ref = CRD.ref_of(definition)
        body = definition | {"metadata": {"labels": {INSTALLATION: context.installation}}}

        def report(live: Live) -> Outcome:
            deadline = time.monotonic() + context.timeout
            while ref not in present and not context.check and not _is_served(context.kube.get(ref)):
                if time.monotonic() > deadline:
                    raise BerthError("NotEstablished", f"{ref} is not served yet. Look at its conditions.")
                time.sleep(0.1)
            return Outcome.ready()

        def plan(live: Live) -> list[steps.Step]:
            return [] if live.get(ref) else [steps.Step("create", ref, body=body)]

        return settle(context.kube, present, plan, report)

    return context.each(one, definitions)


def _is_served(definition: Obj | None) -> bool:
    conditions = dig(definition, "status", "conditions") or ()
    return any(condition["type"] == "Established" and condition["status"] == "True" for condition in conditions)
