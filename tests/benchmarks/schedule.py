"""What a schedule costs: beside the first release, against its floor, with a limit, in slices, and at scale."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.benchmarks import fleets, floor
from tests.benchmarks.measure import on_empty_lab
from tests.benchmarks.report import Figure, Gain
from tests.upgrade.capture import export

FIRST_RELEASE = "cc856d7"
ONBOARD = "berth.infra.onboard"
SUMMARY = {"tenant_summary_only": True}
SIZES = (250, 1000)
LIMITED, SLICES = 100, 4
LIGHT = {name: fleets.SECTIONS[name] for name in ("tenant_netbox_addresses", "tenant_ingress")}


def _with_hosts(inventory, names, **changes):
    group = inventory["tenants"]
    return {"tenants": group | {"hosts": {name: group["hosts"][name] for name in names}} | changes}


def _of_first_release(count):
    with on_empty_lab() as bench, tempfile.TemporaryDirectory() as folder:
        bench.environment |= export(FIRST_RELEASE, Path(folder))
        return fleets.berth(bench, count)


def beside_first_release():
    for count in SIZES:
        first_then, again_then = _of_first_release(count)
        with on_empty_lab() as bench, fleets.inventory_of(bench, count, fleets.SECTIONS) as inventory:
            first, again = bench.twice(ONBOARD, count, inventory)
            summary = bench.playbook(ONBOARD, count, inventory, SUMMARY)
            yield Gain(f"{count} tenants, no change, summary only", again_then, summary, 3)
            yield Gain(f"{count} tenants, no change, default", again_then, again, 1.3)
            yield Gain(f"{count} tenants, first run", first_then, first, 1.3)
            yield from _shares(bench, inventory, summary)
            if count == max(SIZES):
                yield _slices(bench, inventory, summary)
                yield _limited(bench, inventory)
    with on_empty_lab() as bench, fleets.inventory_of(bench, LIMITED, fleets.SECTIONS) as inventory:
        bench.playbook(ONBOARD, LIMITED, inventory, SUMMARY)
        yield _limited(bench, inventory)


def _shares(bench, inventory, summary):
    """Tenants without sections cost what Ansible takes to read the inventory and to gather their variables."""
    bare = floor.replay(bench.lab, floor.reads_of(bench.lab, inventory))
    names = inventory["tenants"]["hosts"]
    idle = bench.playbook(ONBOARD, len(names), _with_hosts(inventory, names, vars={}), SUMMARY, ["--tags", "pools"])
    yield (
        f"  floor: {bare.seconds:.1f} s for {bare.requests} reads of {bare.megabytes:.0f} MB; "
        f"summary only takes {summary.seconds / bare.seconds:.1f} times that"
    )
    yield (
        f"  processor time: servers {summary.machine_cpu - summary.cpu:.1f} s, "
        f"Ansible {idle.cpu:.1f} s, Berth {summary.cpu - idle.cpu:.1f} s"
    )


def _slices(bench, inventory, whole):
    """As AWX deals them out. Here they share the machine with each other and with the servers."""
    names = sorted(inventory["tenants"]["hosts"])
    parts = [_with_hosts(inventory, names[number::SLICES]) for number in range(SLICES)]
    alone = bench.playbook(ONBOARD, len(names) // SLICES, parts[0], SUMMARY)
    began = time.monotonic()
    with ThreadPoolExecutor(SLICES) as threads:
        list(threads.map(lambda part: bench.playbook(ONBOARD, 1, part, SUMMARY), parts))
    together = time.monotonic() - began
    return (
        f"  {SLICES} slices: one alone {alone.seconds:.1f} s and {alone.mebibytes:.0f} MiB, "
        f"all at once {together:.1f} s, unsliced {whole.seconds:.1f} s"
    )


def _limited(bench, inventory):
    names = list(inventory["tenants"]["hosts"])
    cost = bench.playbook(ONBOARD, LIMITED, inventory, SUMMARY, ["--limit", ",".join(names[:LIMITED])])
    read = floor.replay(bench.lab, floor.reads_of(bench.lab, _with_hosts(inventory, names[:LIMITED])))
    return f"{LIMITED} tenants of {len(names)}: {cost.seconds:.1f} s, {read.requests} reads of {read.megabytes:.1f} MB"


def ten_thousand():
    """Each tenant has only an address and an Ingress, as the lab would need most of an hour to make whole ones."""
    costs = []
    for count in (1000, 10_000):
        with on_empty_lab() as bench:
            inventory = fleets.inventory_without_clusters(bench, count, LIGHT)
            costs.append(bench.twice(ONBOARD, count, inventory, SUMMARY))
    for run, few, many in zip(("first run", "no change"), *costs, strict=True):
        times = f"{many.seconds:.1f} s against {few.seconds:.1f} s"
        yield Figure(f"10,000 tenants against 1,000, {run} ({times})", many.seconds / few.seconds, "x", 12)
        yield Figure(f"10,000 tenants, {run}, peak memory", many.mebibytes, " MiB", 2048)
