"""With -vvv, an operator can tell why a run did what it did. test_secrecy.py searches the same lines for secrets."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import site

ROLE = {"import_role": {"name": "berth.infra.tenant", "rolespec_validate": False}}
A_JSON_CALLBACK = """
import json
from ansible.plugins.callback import CallbackBase

class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"

    def v2_playbook_on_stats(self, stats):
        self._display.display(json.dumps(stats.changed))
"""


def traced(output):
    return re.findall(r"^(?:<\S+> )?berth: (.*)$", output, re.MULTILINE)


def assert_in_order(lines, *patterns):
    rest = iter(lines)
    for pattern in patterns:
        assert any(re.search(pattern, line) for line in rest), "\n".join([f"No {pattern} in:", *lines])


def ingress_task(name, host="api"):
    options = {"name": "api", "namespace": name, "hostname": f"{host}.{name}.example.test:443"}
    return {"berth.infra.control_plane_ingress": options | {"service": {"name": "api"}, "ingress_class_name": "nginx"}}


def test_an_onboarding_tells_each_tenants_story(fleet):
    acme, typo = fleet.add_small("acme"), fleet.add_small("typo", tenant_pools={"nodes": {"prefx": 24}})
    caches = {"instances": {"sessions": {}}}
    guest = fleet.add_small("guest", tenant_namespace=acme, tenant_ingress=None, tenant_memcached=caches)

    lines = traced(fleet.run("onboard", "-vvv", "--skip-tags", "memcached", "--limit", f"!{guest}", rc=2).output)
    assert_in_order(
        lines,
        rf"^tenant {typo}: tenant_pools.nodes: failed \(InvalidInput\) prefx is not an option",
        rf"^tenant {typo}: gets nothing",
        rf"^tenant {acme}: NetBox has nothing",
        rf"^tenant {acme}: admitted; its home is the cluster whose kube-system has the uid",
        rf"^Namespace {acme}: create Namespace {acme}$",
        r"POST \S+/available-ips/: 201 after \d+ ms$",
        rf"^tenant {acme}: tenant_netbox_addresses.api: changed, ready",
        rf"POST \S+/{acme}/ingresses: 201 after \d+ ms$",
        rf"^Ingress {acme}/{acme}: create Ingress",
    )

    fleet.hosts[acme]["tenant_ingress"]["hostname"] = f"new.{acme}.example.test:443"
    fleet.hosts[guest]["tenant_netbox_addresses"] = {"other": {"parent_prefix": fleet.parents["address"]}}
    lines = traced(fleet.run("onboard", "-vvv", "--check", "--skip-tags", "memcached", "--limit", f"!{typo}").output)
    assert_in_order(
        lines,
        rf"^tenant {guest}: tenant_netbox_addresses.other names: .*{acme}/other",
        rf"^tenant {guest}: the tags leave out its stages memcached$",
        rf"^tenant {acme}: NetBox has \S+ \(its own\)$",
        rf"update Ingress {acme}/{acme} \(.*spec.rules",
    )
    assert not [line for line in lines if re.search(r"\b(POST|PATCH|DELETE) http", line)]


def test_an_offboarding_tells_what_it_found_and_what_stopped_it(fleet):
    used, free = fleet.add_small("used"), fleet.add_small("free")
    address = fleet.serve(used)["netbox_addresses"]["api"]["ip"]
    fleet.serve(free)
    site.add_load_balancer(fleet.management, used, "api", address)

    lines = traced(fleet.run("offboard", "-vvv", rc=2, offboard_tenants=[used, free]).output)
    assert_in_order(
        lines,
        rf"^tenant {used}: found in the cluster: ingress: 1, namespaces: 1. Found in NetBox: {address}",
        rf"^tenant {used}: .*failed \(InUse\) LoadBalancer Service {used}/api",
        rf"^tenant {used}: nothing is removed",
        rf"^tenant {free}: nothing stands in the way",
        rf"delete Ingress {free}/{free}",
        rf"^tenant {free}: the cluster shows its objects to be gone",
        r"DELETE \S+/ip-addresses/\S*: 204",
    )


@pytest.mark.parametrize("shipped", [False, True], ids=["in-process", "shipped"])
def test_a_module_is_traced_unless_it_has_no_log_and_its_result_stays_as_it_is(fleet, shipped):
    name = fleet.add_small("acme")
    site.add_namespace(fleet.management, name)
    tasks = [
        ingress_task(name) | {"register": "made"},
        ingress_task(name, "hidden") | {"no_log": True},
        {"assert": {"that": "made.changed and 'trace' not in made"}},
    ]
    interpreter = sys.executable.replace("/bin/", "/bin/./") if shipped else sys.executable

    run = fleet.run(tasks, "-vvv", ansible_python_interpreter=interpreter)
    assert (run.recap[name]["changed"], "AnsiballZ" in run.output) == (2, shipped)
    assert f"<{name}> berth: Ingress {name}/api: create Ingress {name}/api" in run.output
    assert not [line for line in traced(run.output) if "PATCH" in line or "update" in line]
    assert traced(fleet.run(tasks[:1], "-vv", ansible_python_interpreter=interpreter).output) == []


def test_the_roles_leave_out_a_tenant_with_no_log(fleet):
    hidden = fleet.add_small("hidden", hide=True, tenant_netbox_addresses=None)
    shown = fleet.add_small("shown", hide=False, tenant_netbox_addresses=None)
    hosts = {"block": [ROLE], "no_log": "{{ hide }}"}
    lines = "\n".join(traced(fleet.run([hosts], "-vvv", "--check").output))
    assert f"tenant {shown}: " in lines and hidden not in lines

    audit = {"block": [{"import_role": {"name": "berth.infra.audit"}}], "no_log": "{{ hide }}"}
    fleet.hosts = dict(reversed(fleet.hosts.items()))  # Ansible takes the task's own no_log from the first host.
    assert traced(fleet.run([audit], "-vvv", rc=2, audit_report_dir=fleet.folder).output) == []
    lines = traced(fleet.run([audit], "-vvv", "--limit", shown, rc=2, audit_report_dir=fleet.folder).output)
    assert_in_order(lines, rf"^tenant {shown}: tenant_ingress: changed", r"^audit of Kubernetes \S+: checked")


def test_a_json_callback_keeps_stdout_to_itself(fleet, lab):
    name = fleet.add_small("acme", tenant_netbox_addresses=None)
    play = {"hosts": "all", "connection": "local", "gather_facts": False, "tasks": [ROLE, ingress_task(name)]}
    (fleet.folder / "play.yml").write_text(json.dumps([play]))
    (fleet.folder / "hosts.yml").write_text(json.dumps({"tenants": {"hosts": fleet.hosts}}))
    (fleet.folder / "only_json.py").write_text(A_JSON_CALLBACK)
    env = lab.environment() | {
        "KUBECONFIG": str(fleet.management.kubeconfig),
        "ANSIBLE_CALLBACK_PLUGINS": str(fleet.folder),
        "ANSIBLE_STDOUT_CALLBACK": "only_json",
        "ANSIBLE_NOCOLOR": "1",
    }
    command = [Path(sys.executable).with_name("ansible-playbook"), "-vvv", "-i", "hosts.yml", "play.yml"]
    settings = {"cwd": fleet.folder, "env": env, "stdin": subprocess.DEVNULL, "text": True}
    done = subprocess.run(command, capture_output=True, check=True, **settings)
    assert traced(done.stdout) == [] and json.loads(done.stdout.splitlines()[-1]) == {name: 2}
    assert_in_order(traced(done.stderr), f"^tenant {name}: admitted", f"^Ingress {name}/api: ready")
