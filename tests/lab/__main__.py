"""The lab's command line."""

import argparse
import shlex
import sys
import time

from tests.lab import Lab, LabError, environment
from tests.lab.common import say
from tests.lab.instance import PARTS


def up(arguments: argparse.Namespace) -> int:
    started = time.monotonic()
    lab = Lab.up(netbox=not arguments.no_netbox)
    say(f"up after {time.monotonic() - started:.0f} s, state in {lab.home}")
    return 0


def down(_: argparse.Namespace) -> int:
    Lab().down()
    say("down")
    return 0


def status(_: argparse.Namespace) -> int:
    lab = Lab()
    print(f"state in {lab.home}")
    for part in PARTS:
        print(f"{part}: {'up' if lab.running(part) else 'down'}")
        for server in lab.servers(part):
            state = f"pid {server.pid}" if server.alive else "not running"
            print(f"  {server.folder.name:<12}{server.name:<25}{state}")
    return 0 if lab.running() and (lab.running("netbox") or not lab.servers("netbox")) else 1


def env(_: argparse.Namespace) -> int:
    lab = Lab()
    if not lab.running():
        # `eval "$(...)"` hides the exit status, and what follows must not fall back on the user's own cluster.
        print(f"unset {shlex.join(environment.unwanted())}\nexport KUBECONFIG=/dev/null\nfalse")
        raise LabError("the lab is not up; run `python -m tests.lab up`")
    print(f"unset {shlex.join(environment.unwanted())}")
    for name, value in lab.variables().items():
        print(f"export {name}={shlex.quote(value)}")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.lab", description="Real servers for Berth's tests and demo.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for action, text in (
        (up, "install and start whatever is missing"),
        (down, "stop the servers and discard their data"),
        (status, "list the servers; exit with 1 unless the lab is up"),
        (env, "print shell exports that point at the lab"),
    ):
        commands.add_parser(action.__name__, help=text).set_defaults(action=action)
    commands.choices["up"].add_argument("--no-netbox", action="store_true", help="start Kubernetes and Traefik only")
    arguments = parser.parse_args()
    try:
        return int(arguments.action(arguments))
    except LabError as error:
        say(str(error))
        return 1


if __name__ == "__main__":
    sys.exit(main())
