"""Berth beside one of its own earlier commits. The two take turns, and swap their order each time."""

import statistics
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from tests.benchmarks import claims, fleets, objects
from tests.benchmarks.measure import on_empty_lab
from tests.benchmarks.report import RUNS
from tests.lab.common import CHECKOUT
from tests.upgrade.capture import export

PARTS = {
    "addresses": objects.berth_addresses,
    "ingresses": objects.berth_ingresses,
    "fleet": lambda bench: {"100 tenants": fleets.berth(bench, 100)},
    "thousand": lambda bench: {"1,000 tenants": fleets.berth(bench, 1000)},
    "claims": claims.berth,
}
LEAVE_LITTLE = ("addresses", "ingresses")
"""Their turns share a lab. After the others it is too full for a fair next turn."""


def _measure(part, sides, turns):
    """For each row, each side's costs."""
    rows = defaultdict(lambda: defaultdict(list))
    order = [side for turn in range(turns) for side in sorted(sides, reverse=turn % 2 == 0)]
    with ExitStack() as lab:
        bench = None
        for side in order:
            if bench is None or part not in LEAVE_LITTLE:
                lab.close()
                bench = lab.enter_context(on_empty_lab())
            bench.environment |= sides[side]
            for title, costs in PARTS[part](bench).items():
                for run, cost in zip(RUNS, costs, strict=False):
                    rows[f"{title}, {run}"][side].append(cost)
    return rows


def compare(part, commit, turns):
    """A line for each row: the medians of both sides, and their ratio."""
    with tempfile.TemporaryDirectory() as folder:
        earlier = export(commit, Path(folder))
        rows = _measure(
            part, {"then": earlier, "now": earlier | {"ANSIBLE_COLLECTIONS_PATH": CHECKOUT / ".dev"}}, turns
        )
    for title, costs in rows.items():

        def medians(figure, costs=costs):
            return [statistics.median(getattr(cost, figure) for cost in costs[side]) for side in ("then", "now")]

        then, now = medians("seconds")
        details = "{:.2f} to {:.2f} s of Ansible's and Berth's CPU, {:.0f} to {:.0f} requests, {:.0f} to {:.0f} MiB"
        details = details.format(*medians("cpu"), *medians("requests"), *medians("mebibytes"))
        yield f"{title}: {now / then:.2f} of the time at {commit} ({then:.2f} to {now:.2f} s; {details})"
