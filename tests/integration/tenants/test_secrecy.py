"""No credential reaches Ansible's most talkative output."""

import base64
import sys

import pytest


def leaks(output, secrets):
    """The secrets of which a telling piece is in the output, plain or in base64."""

    def pieces(secret):
        for form in (secret, base64.b64encode(secret.encode()).decode()):
            longest = max(form.splitlines(), key=len)
            yield longest[-40:]

    return [secret[:8] for secret in secrets if any(piece in output for piece in pieces(secret))]


def credentials(lab):
    keys = [(cluster.folder / "admin.key").read_text() for cluster in (lab.management, lab.tenants["a"])]
    return [lab.netbox.token, lab.management.token, lab.tenants["a"].token, *keys]


def test_onboarding_and_offboarding_show_no_credential(fleet, lab):
    by_secret, by_dict, refused, malformed = (fleet.add(short) for short in "abcd")
    configs = {
        by_dict: lab.tenants["a"].config(server=fleet.doors.pop()),
        refused: lab.tenants["a"].config(server=fleet.doors.pop(), token="MARKER-refused"),
        malformed: "users:\n- user: {token: MARKER-malformed\n",
    }
    for name, config in configs.items():
        fleet.hosts[name]["tenant_argocd"] |= {"kubeconfig_secret": None, "cluster_kubeconfig": config}
    connection = {"kubeconfig": lab.management.config(cert=True), "netbox_token": lab.netbox.token}
    wrong = {"kubeconfig": lab.management.config(token="MARKER-cluster"), "netbox_token": "MARKER-netbox"}
    verbose = ("-vvv", "--diff")

    output = fleet.run("onboard", *verbose, rc=2, tenant_connection=connection).output
    made = [fleet.registration(name)["config"]["bearerToken"] for name in (by_secret, by_dict)]
    secrets = lab.management.items(f"/api/v1/namespaces/{by_secret}/secrets")
    keys = [base64.b64decode(data).decode() for s in secrets for key, data in s["data"].items() if key.endswith(".key")]
    assert len(keys) >= 3
    output += fleet.run("onboard", *verbose, rc=2, tenant_connection=wrong).output
    output += fleet.run("offboard", *verbose, tenant_connection=connection, offboard_tenants=list(fleet.hosts)).output

    markers = [f"MARKER-{kind}" for kind in ("refused", "malformed", "cluster", "netbox")]
    assert leaks(output, [*credentials(lab), *made, *keys, *markers]) == []
    assert "+++ after: Secret" in output and by_dict in output
    # The trace is part of what was searched, with requests to all three servers and their refusals.
    traced = "\n".join(line for line in output.splitlines() if line.startswith("berth: "))
    assert all(text in traced for text in (lab.netbox.url, "/secrets: 201", "/serviceaccounts: 201", ": 401", ": 403"))
    assert f"tenant {malformed}: tenant_argocd: failed (InvalidInput)" in traced


@pytest.mark.parametrize("shipped", [False, True], ids=["in-process", "shipped"])
def test_modules_show_no_credential(fleet, lab, shipped):
    name = fleet.add("acme")
    cluster = {"name": name, "system_namespace": name, "namespaces": [name], "argocd_namespace": fleet.argocd}
    cluster["cluster_kubeconfig"] = lab.tenants["a"].config(cert=True, server=fleet.doors.pop())
    claim = {"name": "api", "namespace": name, "parent_prefix": fleet.parents["address"]}
    good = [
        {"berth.infra.argocd_cluster": {"kubeconfig": lab.management.config(), "clusters": [cluster]}},
        {"berth.infra.netbox_ip_claim": claim | {"netbox_token": lab.netbox.token}},
    ]
    bad = [{module: args | {"misspelt": 1}, "ignore_errors": True} for task in good for module, args in task.items()]
    interpreter = sys.executable.replace("/bin/", "/bin/./") if shipped else sys.executable
    # The arguments come from a variable, as they would from a vault; Ansible quotes a failing task's source.
    tasks = [
        task | {module: {key: f"{{{{ given[{index}]['{key}'] }}}}" for key in task[module]}}
        for index, task in enumerate(good + bad)
        for module in list(task)[:1]
    ]
    given = [next(iter(task.values())) for task in good + bad]
    run = fleet.run(tasks, "-vvv", "--diff", given=given, ansible_python_interpreter=interpreter)
    assert (run.recap[name]["changed"], run.recap[name]["ignored"]) == (2, 2)
    assert ("AnsiballZ" in run.output) == shipped
    assert f"<{name}> berth: " in run.output and "/secrets: 201" in run.output
    assert leaks(run.output, [*credentials(lab), fleet.registration(name)["config"]["bearerToken"]]) == []
