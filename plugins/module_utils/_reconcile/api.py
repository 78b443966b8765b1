"""Serve the original controllers' custom resources: once to a fixed point, or for a while."""

from __future__ import annotations

from .._core.errors import BerthError, Bug
from .._core.task.context import Context
from .._core.task.report import Result
from .ledger import Ledger
from .metrics import Metrics
from .passes import Run, to_fixed_point
from .spec import Spec, parse
from .survey import check_selector, survey
from .watch import Watch


def run(context: Context) -> Result:
    return serve(context, parse(context.params))


def serve(context: Context, spec: Spec) -> Result:
    ledger = Ledger(context)
    metrics = Metrics(context, spec, ledger)
    found = survey(context.kube, spec)
    check_selector(context.kube, spec, found.targets)
    ledger.surveyed(found)
    try:
        if spec.duration and not context.check:
            Watch(Run(context, spec, ledger, metrics)).run(found)
        else:
            to_fixed_point(Run(context, spec, ledger, metrics), found.targets)
    except BerthError:
        raise
    except Exception as error:  # The ledger still tells what was served until then.
        ledger.note_bug(Bug(error))
    named = {controller.versions[0].name for controller in spec.named}
    ledger.warn(*(f"{entry.kind} was not served. {entry.msg}" for entry in ledger.skipped if entry.kind in named))
    metrics.publish()
    return ledger.result()
