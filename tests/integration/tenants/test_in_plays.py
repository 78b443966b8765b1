"""The roles in people's own plays, on the oldest, the installed and the newest ansible-core.

A tenant here has only an ingress, which is the cheapest section. All tenants of a test share one namespace.
"""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from tests.integration.install import environments
from tests.integration.install.environments import as_yaml
from tests.lab.common import CHECKOUT
from tests.support.site import add_namespace

EVERY_CORE = pytest.mark.parametrize("plays", ["oldest", "installed", "newest"], indirect=True)
ROLE = {"name": "berth.infra.tenant", "rolespec_validate": False}
IMPORT = {"import_role": ROLE}
CAPS = ("prlimit", f"--data={2**30}", "--cpu=60")  # For each process.
ALIAS_BOMB = "\n".join(
    ["bomb_0: &b0 [MARKER]", *(f"bomb_{n}: &b{n} [{', '.join([f'*b{n - 1}'] * 9)}]" for n in range(1, 11))]
)
A_BUG = """
from ansible.plugins.callback import CallbackBase
from ansible_collections.berth.infra.plugins.module_utils._core.engine.capability import Capability

read = Capability.read

def broken(self, context, item, defaults=None):
    if item.get("name") == "buggy":
        raise KeyError(item["hostname"])
    return read(self, context, item, defaults)

Capability.read = broken

class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
"""


@dataclass
class Plays:
    ansible: environments.Ansible
    lab: object
    namespace: str

    def run(self, playbook, groups, *args, rc=0, text=""):
        """`groups` maps names to hosts with their variables. `text` is YAML that defines more groups."""
        home = self.ansible.home
        ingress = {"hostname": f"{{{{ inventory_hostname }}}}.{self.namespace}.example.test:443"}
        common = {
            "tenant_namespace": self.namespace,
            "tenant_ingress": ingress | {"service": {"name": "api"}, "ingress_class_name": "nginx"},
            "audit_report_dir": str(home),
        }
        inventory = {"all": {"vars": common}} | {name: {"hosts": hosts} for name, hosts in groups.items()}
        (home / "hosts.yml").write_text(yaml.safe_dump(inventory, sort_keys=False) + text)
        if not isinstance(playbook, str):
            playbook = as_yaml(home / "site.yml", playbook)
        env = {
            "KUBECONFIG": self.lab.management.kubeconfig,
            "BERTH_INSTALLATION": self.namespace,
            "ANSIBLE_COLLECTIONS_PATH": CHECKOUT / ".dev",
            "ANSIBLE_CALLBACK_PLUGINS": home / "callbacks",
            "ANSIBLE_SHOW_CUSTOM_STATS": 1,
        }
        result = self.ansible.call("playbook", playbook, "-i", home / "hosts.yml", *args, env=env, under=CAPS)
        assert result.rc == rc, result.output[-8000:]
        return result

    def served(self):
        """The installation that marked each tenant's Ingress."""
        found = self.lab.management.items(f"/apis/networking.k8s.io/v1/namespaces/{self.namespace}/ingresses")
        return {each["metadata"]["name"]: each["metadata"]["labels"]["berth.infra/installation"] for each in found}

    def report(self):
        return json.loads((self.ansible.home / "audit.json").read_text())


@pytest.fixture
def plays(request, prepared, namespace, tmp_path):
    age = getattr(request, "param", "installed")
    python = Path(sys.executable) if age == "installed" else environments.libraries(age)
    return Plays(environments.Ansible(python, tmp_path), prepared, namespace)


def play(hosts, *tasks, **keywords):
    return {"name": hosts, "hosts": hosts, "connection": "local", "gather_facts": False, "tasks": tasks, **keywords}


def tables(run):
    """The tenants of each plan that the run printed."""
    found = re.findall(r"^This run made .*?\n(.*?)\nPlan:", run.output, re.MULTILINE | re.DOTALL)
    return [re.findall(r"^\S+", table, re.MULTILINE) for table in found]


def artifacts(run):
    stats = json.loads(run.output.rpartition("RUN: ")[2])
    return {value["name"]: value for key, value in stats.items() if key.startswith("berth_tenant_")}


def failed(run):
    return {host for host, counts in run.recap.items() if counts["failed"]}


def prose(run):
    """The output without the line breaks that old releases put into warnings."""
    return " ".join(run.output.split())


@EVERY_CORE
def test_each_tenant_is_served_as_its_own_keywords_and_path_through_the_play_say(plays):
    groups = {
        "sites": {
            "unsited": {},
            "north-1": {"site": "north"},
            "south": {"site": "south"},
            "north-2": {"site": "north"},
        },
        "imported": {"unwanted": {"wanted": False}, "wanted": {"wanted": True}, "undecided": {}},
        "included": {"passed": {"wanted": False}, "taken-1": {"wanted": True}, "taken-2": {"wanted": True}},
        "modes": {"dry": {"dry": True}, "real": {"dry": False}},
        "unhurried": {"quick": {}, "slow": {}},
        "rescued": {"sound": {}, "fallen": {}},
        "looped": {"none": {"rounds": []}, "once": {"rounds": [1]}},
    }
    stumble = {"fail": {}, "when": "inventory_hostname == 'fallen'"}
    site = [
        play("sites", IMPORT, environment={"BERTH_INSTALLATION": "{{ tenant_namespace }}-{{ site }}"}),
        play("imported", IMPORT | {"when": "wanted"}),
        play("included", {"include_role": ROLE, "when": "wanted"}),
        play("modes", IMPORT, check_mode="{{ dry }}"),
        play("unhurried", IMPORT, strategy="free"),
        play("rescued", {"block": [stumble], "rescue": [IMPORT]}),
        play("looped", {"include_role": ROLE, "loop": "{{ rounds }}"}),
    ]

    run = plays.run(site, groups, rc=2)

    plain = dict.fromkeys(["wanted", "taken-1", "taken-2", "real", "quick", "slow", "fallen", "once"], plays.namespace)
    sited = {name: f"{plays.namespace}-{name[:5]}" for name in ("north-1", "north-2", "south")}
    assert plays.served() == plain | sited
    assert failed(run) == {"unsited", "undecided"}
    in_tables = [sorted(groups["sites"]), ["undecided", "wanted"], ["taken-1", "taken-2"], ["dry", "real"]]
    assert tables(run)[:4] == in_tables
    assert artifacts(run)["unsited"]["msg"] == "environment cannot be templated: 'site' is undefined."


def test_the_role_and_the_audit_ask_each_tenants_own_cluster_once_for_each_environment(plays, lab):
    other = lab.tenants["b"]
    here, there = ({"site_kubeconfig": str(cluster.kubeconfig)} for cluster in (lab.management, other))
    groups = {"tenants": {"here-1": here, "there": there, "here-2": here}}
    keywords = {"environment": {"KUBECONFIG": "{{ site_kubeconfig }}"}}
    audit = {"import_role": {"name": "berth.infra.audit", "rolespec_validate": False}, "ignore_errors": True}

    add_namespace(other, plays.namespace)

    plays.run([play("tenants", IMPORT, **keywords)], groups)

    for_two, for_one = (
        [request.resource for request in cluster.requests(plays.namespace)].count("namespaces")
        for cluster in (lab.management, other)
    )
    assert for_two == for_one > 0
    assert set(plays.served()) == {"here-1", "here-2"}
    assert other.get(f"/apis/networking.k8s.io/v1/namespaces/{plays.namespace}/ingresses/there")

    plays.run([play("tenants", audit, serial=2, **keywords)], groups)

    report = plays.report()
    assert set(report["tenants"]) == set(groups["tenants"])
    assert {server["url"] for server in report["servers"]} == {lab.management.server, other.server, None}
    assert [finding for finding in report["findings"] if finding["kind"] == "drift"] == []


def test_a_run_that_starts_in_the_role_or_uses_it_twice_serves_what_its_tags_say(plays):
    groups = {"first": {"acme": {}}, "second": {"globex": {}, "initech": {}}}
    site = [play("first", IMPORT | {"tags": ["mine"]}), play("second", IMPORT, serial=1)]

    run = plays.run(site, groups, "--start-at-task", "Serve all tenants", "--tags", "mine,argo")

    assert set(plays.served()) == {"acme"}
    results = {name: (result["status"], result["reason"]) for name, result in artifacts(run).items()}
    assert results == {"acme": ("ready", "Ready")} | dict.fromkeys(groups["second"], ("waiting", "StageNotSelected"))
    assert "The tag argo is no stage of the tenant role. Did you mean argocd?" in prose(run)
    assert "select no stage" in prose(run)


def test_check_mode_says_what_the_real_run_would_unless_an_earlier_task_was_previewed_too(plays, lab):
    pool = {"name": "nodes", "namespace": plays.namespace, "addresses": [lab.network(28)], "prefix": 28}
    groups = {
        name: {f"{name}-tenant": {"tenant_pool_claims": {name: {"pool": "nodes"}}}} for name in ("before", "after")
    }

    run = plays.run([play("before", IMPORT), play("after", {"berth.infra.ip_pool": pool}, IMPORT)], groups, "--check")

    statuses = {name: result["status"] for name, result in artifacts(run).items()}
    assert statuses == {"before-tenant": "waiting", "after-tenant": "ready"}


def test_tags_that_leave_out_all_of_a_tenants_sections_leave_it_waiting(plays):
    groups = {"tenants": {"acme": {}, "leaving": {"tenant_state": "absent"}}}

    run = plays.run("berth.infra.onboard", groups, "--tags", "memcached")

    assert plays.served() == {}
    assert {result["status"] for result in artifacts(run).values()} == {"waiting"}
    assert artifacts(run)["acme"]["msg"] == "The tenant was skipped, as this run's tags leave out ingress."


@EVERY_CORE
def test_what_was_written_beside_a_failure_shows_as_a_diff_and_a_bug_as_a_traceback(plays):
    (plays.ansible.home / "callbacks").mkdir()
    (plays.ansible.home / "callbacks/bug.py").write_text(A_BUG)
    plays.lab.management.post(f"/api/v1/namespaces/{plays.namespace}/secrets", {"metadata": {"name": "empty"}})
    half = {"tenant_argocd": {"kubeconfig_secret": {"name": "empty"}, "argocd_namespace": plays.namespace}}
    items = [{"name": "listed", "hostname": f"listed.{plays.namespace}.example.test"}, {"name": "nameless"}]
    module = {"namespace": plays.namespace, "service": {"name": "api"}, "ingresses": items}
    site = [
        play("tenants", IMPORT | {"ignore_errors": True}),
        play("half", {"berth.infra.control_plane_ingress": module}),
    ]

    run = plays.run(site, {"tenants": {"buggy": {}, "half": half}}, "--diff", "-vvv", rc=2)

    assert set(plays.served()) == {"half", "listed"}
    assert artifacts(run)["half"]["status"] == "failed"
    for name in plays.served():
        assert len(re.findall(rf"^\+\+\+ after: Ingress {plays.namespace}/{name}$", run.output, re.MULTILINE)) == 1
    assert re.search(r'^ *File ".*bug.py", line \d+, in broken$', run.output, re.MULTILINE)
    assert "This is a bug in Berth: KeyError" in run.output


def hostile_tenants(plays, *, slow):
    """The inventory's groups, and what each tenant must be told.

    The values are in host_vars, as ansible-core from 2.19 expands the aliases of an inventory file when it loads it.
    """
    cases = {
        "dated": ("{2024-01-01: MARKER}", "has a key that is a date"),
        "divided": ("'{{ 1 // 0 }} MARKER'", "cannot be templated: ZeroDivisionError"),
        "circular": ("'{{ tenant_pools }} MARKER'", "it refers to itself"),
        "deep": ("[" * 100 + "MARKER" + "]" * 100, "nested more than"),
        "aliased": ("*b10", "YAML aliases included"),
        "long": ("\"{{ 'MARKER' * (3 * 10**6 + groups.all | length) }}\"", "MiB of text"),
        "huge": ("\"{{ 'MARKER' * (10**9 + groups.all | length) }}\"", "MiB of memory"),
        "wordy": ("\"{{ {'k' * 10**6: {'o' * 10**6: 1}} }}\"", "tenant_pools"),
    }
    if slow:
        cases["endless"] = ("'{{ bomb_10 | string | length }}'", "cannot be templated")
    folder = plays.ansible.home / "host_vars"
    folder.mkdir()
    for name, (value, _) in cases.items():
        (folder / f"{name}.yml").write_text(f"{ALIAS_BOMB}\ntenant_pools: {value}\n")
    groups = {"tenants": {name: {} for name in (*cases, "sound")}}
    return groups, {name: message for name, (_, message) in cases.items()}


@EVERY_CORE
def test_a_tenant_whose_variables_pass_a_limit_fails_alone_and_briefly(plays):
    groups, expected = hostile_tenants(plays, slow=plays.ansible.python == Path(sys.executable))

    run = plays.run("berth.infra.onboard", groups, rc=2)

    assert (set(plays.served()), failed(run)) == ({"sound"}, set(expected))
    told = {name: artifacts(run)[name]["msg"] for name in expected}
    assert {name: msg for name, msg in told.items() if expected[name] not in msg} == {}
    assert "MARKER" not in run.output and len(run.output) < 100_000


@EVERY_CORE
def test_so_does_one_whose_environment_or_condition_does(plays):
    groups = {
        "tenants": {
            "circular": {"site": "{{ site }}"},
            "long": {"site": "{{ 'x' * (2 * 10**7 + groups.all | length) }}"},
            "divided": {"wanted": "{{ 1 // 0 }}"},
            "sound": {},
        }
    }
    role = IMPORT | {"when": "wanted | default(true)", "environment": {"SITE": "{{ site | default('') }}"}}

    run = plays.run([play("tenants", role)], groups, rc=2)

    assert (set(plays.served()), failed(run)) == ({"sound"}, {"circular", "long", "divided"})
    fields = {name: artifacts(run)[name]["msg"].split()[0] for name in failed(run)}
    assert fields == {"circular": "environment", "long": "environment", "divided": "when"}


def test_the_audit_names_such_tenants_and_checks_the_rest(plays):
    groups, expected = hostile_tenants(plays, slow=False)

    run = plays.run("berth.infra.audit", groups, rc=2)

    found = {(f["subject"], f["kind"]) for f in plays.report()["findings"] if f["subject"] in (*expected, "sound")}
    assert found == {("sound", "drift"), *((name, "failed") for name in expected)}
    assert (
        "MARKER" not in run.output
        and len(json.dumps([f for f in plays.report()["findings"] if f["tenants"] == ["wordy"]])) < 10_000
    )


def test_offboarding_says_which_names_it_does_not_know_and_which_the_limit_leaves_out(plays):
    groups = {"tenants": {"shop": {}, "acme": {}, "globex": {}}}
    named = ("-e", "offboard_tenants=shpo,ACME,globex,acme")

    run = plays.run("berth.infra.offboard", groups, *named, "--limit", "acme,shpo", "--check")

    assert re.search(r"does not list the tenant shpo, [^?]* Did you mean shop\?", prose(run))
    assert re.search(r"does not list the tenant ACME, [^?]* Did you mean acme\?", prose(run))
    assert "as --limit leaves them out: ACME, globex." in prose(run)
    assert set(artifacts(run)) == {"shpo", "acme"}


def test_offboarding_never_turns_into_onboarding(plays):
    run = plays.run(
        "berth.infra.offboard", {"tenants": {"acme": {}}}, "-e", "offboard_tenants=acme tenant_state=", rc=2
    )

    assert "tenant_state is set in a way that overrides offboarding" in run.output
    assert plays.served() == {}


@pytest.mark.parametrize(
    ("playbook", "text", "rc", "message"),
    [
        ("onboard", "tenants:\n\thosts: {acme: {}}\n", 2, "hosts.yml is missing or does not parse."),
        (
            "offboard",
            "tenants: {hosts: {acme: {}}}\nother: {vars: [x]}\n",
            2,
            "hosts.yml is missing or does not parse.",
        ),
        ("audit", "tenats:\n  hosts: {acme: {}}\n", 2, "The inventory has no group tenants."),
        ("onboard", "tenants: {hosts: {}}\n", 0, "The group tenants has no hosts"),
    ],
)
def test_a_broken_or_empty_inventory_is_not_silently_green(plays, playbook, text, rc, message):
    assert message in prose(plays.run(f"berth.infra.{playbook}", {}, "-e", "offboard_tenants=acme", rc=rc, text=text))


@pytest.mark.parametrize(("plays", "rc"), [("oldest", 1), ("newest", 4)], indirect=["plays"])
def test_a_limit_does_not_hide_a_broken_inventory(plays, rc):
    run = plays.run("berth.infra.onboard", {}, "--limit", "acme", rc=rc, text="tenants:\n\thosts: {acme: {}}\n")

    assert "the inventory is empty or does not parse" in prose(run)


@EVERY_CORE
def test_every_tenant_sees_the_plays_whole_lists_of_hosts(plays):
    lists = "ansible_play_hosts_all + ansible_play_hosts + ansible_play_batch"
    seen = {"tenant_connection": {"installation": f"{plays.namespace}-{{{{ ({lists}) | join }}}}"}}
    plays.run("berth.infra.onboard", {"tenants": {"a": seen, "b": seen}})
    assert plays.served() == dict.fromkeys("ab", f"{plays.namespace}-ababab")
