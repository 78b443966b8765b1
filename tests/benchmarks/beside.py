"""Berth beside one of its own earlier commits. The two take turns, each time on an empty lab."""

import compileall
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.benchmarks import claims, fleets, objects
from tests.benchmarks.measure import on_empty_lab
from tests.benchmarks.report import RUNS
from tests.upgrade.capture import export


def _small(bench):
    return objects.berth_addresses(bench) | objects.berth_ingresses(bench) | {"100 tenants": fleets.berth(bench, 100)}


PARTS = {
    "small": _small,
    "thousand": lambda bench: {"1,000 tenants": fleets.berth(bench, 1000)},
    "claims": claims.berth,
}


def _median(costs, figure):
    return statistics.median(getattr(cost, figure) for cost in costs)


def compare(part, commit, turns):
    """A line for each row: the medians of both sides, and their ratio."""
    rows = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        sides = [("then", export(commit, Path(folder))), ("now", None)]
        compileall.compile_dir(folder, quiet=2)
        for _ in range(turns):
            for side, release in sides:
                with on_empty_lab(release) as bench:
                    for title, costs in PARTS[part](bench).items():
                        for run, cost in zip(RUNS, costs, strict=False):
                            rows[f"{title}, {run}"][side].append(cost)
            sides.reverse()
    for title, costs in rows.items():
        then, now = (_median(costs[side], "seconds") for side in ("then", "now"))
        requests = " to ".join(f"{_median(costs[side], 'requests'):.0f}" for side in ("then", "now"))
        memory = " to ".join(f"{_median(costs[side], 'mebibytes'):.0f}" for side in ("then", "now"))
        details = f"{then:.2f} to {now:.2f} s, {requests} requests, {memory} MiB"
        yield f"{title}: {now / then:.2f} of the time at {commit} ({details})"
