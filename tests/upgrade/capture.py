"""Capture what a release stores, as data for the upgrade tests: python -m tests.upgrade.capture cc856d7

The commit is exported with `git archive`, and is the only collection that Ansible can find. Its own `setup` and
`onboard` playbooks run against an empty site, and a second `onboard` must change nothing. Then every object with one of
Berth's labels, every NetBox record of the site and that run's results are written to data/COMMIT.

The data is as the servers returned it, without what they add themselves (versions, times, the statuses of built-in
kinds). The target cluster's URLs, CA and tokens become placeholders. The certificates and keys are those that the
release made for this site; they protect nothing.

A release's data stays as it is. If the tenants in site.py change, capture every release again.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import yaml

from tests.lab import Lab
from tests.lab.common import CHECKOUT, run
from tests.upgrade import stored
from tests.upgrade.site import ACCOUNT, empty_site


def export(commit, folder):
    """The environment in which Ansible finds this commit's collection, and no other."""
    collection = folder / "ansible_collections/berth/infra"
    collection.mkdir(parents=True)
    run("git", "-C", CHECKOUT, "archive", "--output", folder / "release.tar", commit)
    run("tar", "-xf", folder / "release.tar", "-C", collection)
    return {"ANSIBLE_COLLECTIONS_PATH": folder, "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false"}


def capture(site, env):
    site.run("setup", env=env, setup_service_account=ACCOUNT, setup_parts="definitions,rbac")
    site.run("onboard", env=env)
    results = site.run("onboard", env=env)
    assert not any(result["changed"] for result in results.values()), results
    management = stored.objects(site.management).values()
    netbox = defaultdict(list)
    for key, record in stored.records(site).items():
        netbox[key.rstrip("0123456789")].append(record)
    data = {
        "definitions": [obj for obj in management if obj["kind"] == stored.DEFINITION],
        "management": [obj for obj in management if obj["kind"] != stored.DEFINITION],
        "target": list(stored.objects(site.target).values()),
        "netbox": netbox,
        "results": results,
    }
    return stored.replaced(data, {value: placeholder for placeholder, value in stored.particulars(site).items()})


def main(commit):
    with tempfile.TemporaryDirectory() as folder, empty_site(Lab.up()) as site:
        data = capture(site, export(commit, Path(folder)))
    (stored.DATA / commit).mkdir(parents=True, exist_ok=True)
    for name, content in data.items():
        text = yaml.safe_dump(content, default_flow_style=None, sort_keys=False, width=120)
        (stored.DATA / commit / f"{name}.yml").write_text(
            f"# Written by tests/upgrade/capture.py. Do not edit.\n{text}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
