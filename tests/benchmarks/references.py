"""The example's one-line tenants, beside the same tenants with every value typed in."""

from tests.benchmarks.report import RUNS, Figure
from tests.support.one_line import one_liners

LIMIT = 1.5


def _onboard(bench, inventory):
    """A run's cost, and its requests in words. A tenant's own cluster has to be asked for each tenant."""
    servers = {"NetBox": bench.lab.netbox, "management": bench.lab.management}
    marks = {name: server.mark() for name, server in servers.items()}
    cost = bench.playbook("berth.infra.onboard", len(inventory["tenants"]["hosts"]), inventory)
    counts = []
    for name, server in servers.items():
        requests = server.requests(since=marks[name])
        reads = sum(request.method == "GET" for request in requests)
        counts.append(f"{name} {reads} reads, {len(requests) - reads} writes")
    return cost, "; ".join(counts)


def _check_typed_values(tenants, inventory):
    """The comparison is fair only if the typed values are those that NetBox then gave."""
    if tenants.typed_in() != inventory:
        raise SystemExit("The typed-in tenants did not get the values that the preview had predicted.")


def one_line(bench, count=100, few=10):
    """The typed-in tenants go first, so the fuller servers count against the references."""
    with (
        one_liners(bench.lab, count) as by_hand,
        one_liners(bench.lab, count) as many,
        one_liners(bench.lab, few) as some,
    ):
        typed_in = by_hand.typed_in()
        sides = {
            f"{count} typed in": typed_in,
            f"{count} of one line": many.inventory,
            f"{few} of one line": some.inventory,
        }
        for run in RUNS:
            measured = {title: _onboard(bench, inventory) for title, inventory in sides.items()}
            typed, referring, _ = (cost.seconds for cost, _ in measured.values())
            yield Figure(
                f"{count} one-line tenants against typed values, {run}", referring / typed, "x", LIMIT, digits=2
            )
            for title, (cost, requests) in measured.items():
                yield f"  {title}: {cost.seconds:.1f} s; {requests}"
        _check_typed_values(by_hand, typed_in)
