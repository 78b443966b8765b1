"""Measure Berth beside netbox.netbox and kubernetes.core. Each part gets an empty lab, and discards it."""

import argparse

from tests.benchmarks import beside, claims, fleets, objects, references, schedule, watch
from tests.benchmarks.measure import on_empty_lab

PARTS = {
    "addresses": objects.addresses,
    "ingresses": objects.ingresses,
    "fleet": fleets.fleet,
    "one-line": references.one_line,
    "unreachable": fleets.unreachable,
    "watch": watch.watch,
    "thousand": fleets.thousand,
    "claims": claims.ten_thousand,
}
WITH_OWN_LABS = {"schedule": schedule.beside_first_release, "ten-thousand": schedule.ten_thousand}


def _show(results):
    for result in results:
        print(result if isinstance(result, str) else "\n".join(result.lines()), flush=True)


def main():
    names = ", ".join(PARTS | WITH_OWN_LABS)
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {names}; the default is all")
    parser.add_argument("--beside", metavar="COMMIT", help="compare Berth with this commit, and not with the peers")
    parser.add_argument("--turns", type=int, default=1, help="with --beside, how often each side is measured")
    arguments = parser.parse_args()
    known = beside.PARTS if arguments.beside else PARTS | WITH_OWN_LABS
    parts = arguments.parts or list(known)
    if unknown := set(parts) - set(known):
        parser.error(f"there is no part called {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    for part in parts:
        if arguments.beside:
            print(*beside.compare(part, arguments.beside, arguments.turns), sep="\n", flush=True)
        elif part in WITH_OWN_LABS:
            _show(WITH_OWN_LABS[part]())
        else:
            with on_empty_lab() as bench:
                _show(PARTS[part](bench))


main()
