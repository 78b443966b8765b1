"""Preview the example tenants in the lab, and onboard them."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.lab import Lab, LabError
from tests.lab.common import CHECKOUT
from tests.support.site import add_example_site

AFTERWARDS = """
The lab has no node, so memcached's pods cannot start here. initech has no cluster yet, so it waits for a kubeconfig.
The lab is still up:
  eval "$(make -s lab-env)"    point kubectl and ansible-playbook at it
  make lab-down                stop it"""


def commands(plan, *, netbox):
    """Set up, preview the tenants and save that plan, then apply exactly it."""
    onboard = ["berth.infra.onboard", "-i", "examples/inventory.yml"]
    if not netbox:
        onboard += ["-e", "@examples/without-netbox.yml"]
    yield ["berth.infra.setup", "-i", "examples/inventory.yml"]
    yield [*onboard, "--check", "-e", f"tenant_plan_out={plan}"]
    yield [*onboard, "-e", f"tenant_plan={plan}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-netbox", dest="netbox", action="store_false", help="leave out NetBox and its claims")
    netbox = parser.parse_args().netbox
    if netbox:
        print("NetBox's first start on a machine takes several minutes. `make demo-quick` does without it.", flush=True)
    lab = Lab.up(netbox=netbox)
    add_example_site(lab, lab.management, netbox=netbox)
    environment = lab.environment() | {"ANSIBLE_DISPLAY_OK_HOSTS": "false", "PYTHONWARNINGS": "ignore"}
    with tempfile.TemporaryDirectory(prefix="berth-demo-") as folder:
        for arguments in commands(Path(folder, "plan.json"), netbox=netbox):
            command = ["ansible-playbook", *arguments]
            print(f"\n$ {' '.join(command)}", flush=True)
            if failure := subprocess.run(command, env=environment, cwd=CHECKOUT, stdin=subprocess.DEVNULL).returncode:
                return failure
    print(AFTERWARDS.strip())
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except LabError as error:
        sys.exit(str(error))
