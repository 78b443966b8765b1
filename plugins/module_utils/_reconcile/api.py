"""Serve the original controllers' custom resources: once to a fixed point, or for a while.

``selection.py`` decides which kinds are served. ``passes.py`` lists them until nothing changes, and ``watch.py``
follows them with an informer and a workqueue. Both hand resources to ``reconciler.py``, which notes each outcome in
the tally.
"""

from __future__ import annotations

from .._core.errors import BerthError, Bug
from .._core.task.context import Context
from .._core.task.report import Result
from .endpoints import answering
from .metrics import Metrics
from .passes import to_fixed_point
from .reconciler import Reconciler
from .selection import check_selector, select_kinds
from .spec import parse
from .tally import Tally
from .watch import Watch


def run(context: Context) -> Result:
    spec = parse(context.params)
    tally = Tally(context)
    metrics = Metrics(context, spec, tally)
    reconciler = Reconciler(context, spec, tally, metrics)
    selection = select_kinds(context.kube, spec)
    check_selector(context.kube, spec, selection.served)
    tally.note_selection(selection)
    try:
        if spec.duration and not context.check:
            watch = Watch(reconciler)
            with answering(spec.listen, watch, metrics):
                watch.run(selection)
        else:
            to_fixed_point(reconciler, selection.served)
    except BerthError:
        raise
    except Exception as error:  # The tally still tells what was served until then.
        tally.note_bug(Bug(error))
    named = {controller.versions[0].name for controller in spec.named}
    for skipped in tally.skipped:
        if skipped.kind in named:
            tally.warn(f"{skipped.kind} was not served. {skipped.msg}")
    metrics.publish()
    return tally.result()
