"""The pipeline's step of docs/how-to/review-a-change.md, run as it is written there."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from markdown_it import MarkdownIt

from tests.lab.common import CHECKOUT
from tests.support.playbook import ansible_environment

[STEP] = re.findall(r"```sh\n(rm -f plan.*?)```", (CHECKOUT / "docs/how-to/review-a-change.md").read_text(), re.DOTALL)
TEXT = "``` <img src=x> @team *now*"


def step(fleet, inventory=None, **env):
    """The result that the step prints, and Ansible's output."""
    (fleet.folder / "inventory.yml").write_text(inventory or json.dumps({"tenants": {"hosts": fleet.hosts}}))
    env = ansible_environment(fleet.lab, fleet.folder, {"KUBECONFIG": fleet.management.kubeconfig, **env})
    env["PATH"] = os.pathsep.join((str(Path(sys.executable).parent), env["PATH"]))
    done = subprocess.run(
        ["sh", "-ec", STEP], cwd=fleet.folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr


def comment(fleet):
    """The lines of the Markdown's blocks of code, and all its other text."""
    tokens = MarkdownIt().parse((fleet.folder / "plan.md").read_text())
    code = "".join(token.content for token in tokens if token.type == "fence")
    prose = " ".join(token.content for token in tokens if token.type != "fence")
    return [" ".join(line.split()) for line in code.splitlines()], prose


def test_a_pipeline_tells_no_change_from_changes_from_failed(fleet):
    acme = fleet.add_small("acme")
    address = fleet.serve(acme)["netbox_addresses"]["api"]["address"]
    before = fleet.state(acme)

    result, output = step(fleet)
    assert (result, comment(fleet)[0]) == ("unchanged", [])
    assert re.search(r"TASK \[.*Show the plan.*\n+Plan: no changes; 1 tenant unchanged\n", output)

    fleet.hosts[acme]["tenant_netbox_addresses"]["api"]["description"] = TEXT
    edit = f"~ {acme} netbox_addresses.api description: (none) -> {TEXT}"
    result, _ = step(fleet)
    lines, prose = comment(fleet)
    assert (result, lines) == ("changes", [edit])
    assert "Plan: 0 to add, 1 to change, 0 to remove" in prose and "@team" not in prose

    fleet.hosts[acme]["tenant_netbox_addresses"]["lost"] = {"parent_prefix": fleet.lab.network(24)}
    result, output = step(fleet, ANSIBLE_DIFF_ALWAYS="1")
    lines, prose = comment(fleet)
    assert (result, lines[0]) == ("failed", edit) and lines[1].startswith(f"! {acme} netbox_addresses.lost failed (")
    assert "1 tenant failed" in prose and json.loads((fleet.folder / "plan.json").read_text())["result"] == "failed"
    assert re.search(rf'^\+ +"description": .*{re.escape(TEXT)}', output, re.MULTILINE), "the failed tenant's diff"

    assert step(fleet, inventory="tenants: [")[0] == "failed"
    assert not list(fleet.folder.glob("plan.*"))
    assert fleet.state(acme) == before and list(fleet.records(acme).values()) == [address]
