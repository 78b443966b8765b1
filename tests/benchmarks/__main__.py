"""Measure Berth beside netbox.netbox and kubernetes.core. Each part gets an empty lab, and discards it."""

import argparse

from tests.benchmarks import claims, fleets, objects, watch
from tests.benchmarks.measure import Bench
from tests.lab import Lab
from tests.lab.common import home_folder

PARTS = {
    "addresses": objects.addresses,
    "ingresses": objects.ingresses,
    "fleet": fleets.fleet,
    "unreachable": fleets.unreachable,
    "watch": watch.watch,
    "thousand": fleets.thousand,
    "claims": claims.ten_thousand,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)}; the default is all")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part called {', '.join(sorted(unknown))}")
    home = home_folder().with_name(f"{home_folder().name}-bench")
    for part in parts:
        Lab(home).down()
        try:
            bench = Bench(Lab.up(home=home))
            bench.playbook("berth.infra.setup", 1)
            for result in PARTS[part](bench):
                print(result if isinstance(result, str) else "\n".join(result.lines()), flush=True)
        finally:
            Lab(home).down()


main()
