"""The playbooks and the tenant role, on the oldest and the newest ansible-core."""

import json
import textwrap

from ansible.parsing.vault import VaultLib, VaultSecret

from tests.integration.install.plays import LOCAL, VERBOSE, complaints
from tests.integration.tenants.test_secrecy import credentials, leaks


def vault_the_token(fleet):
    """Put NetBox's token into group variables, encrypted, and return the arguments that open it."""
    sealed = VaultLib().encrypt(fleet.lab.netbox.token, VaultSecret(b"open sesame")).decode()
    (fleet.folder / "password").write_text("open sesame")
    (fleet.folder / "group_vars").mkdir()
    (fleet.folder / "group_vars/tenants.yml").write_text(
        f"tenant_connection:\n  netbox_token: !vault |\n{textwrap.indent(sealed, '    ')}"
    )
    return "--vault-password-file", fleet.folder / "password"


def only_address(fleet, **options):
    return {"tenant_netbox_addresses": {"api": {"parent_prefix": fleet.parents["address"], **options}}}


def look_up(ansible, fleet, name, *args, env=None):
    """The lookup and `whois`, with `address_info` in it, after someone has put a template on both servers."""
    template, path = "{{ 6 * 7 }}", fleet.folder / "held.json"
    [row] = [row for row in fleet.rows(name) if "address" in row]
    fleet.management.patch(f"/api/v1/namespaces/{name}/configmaps/{name}-outputs", {"data": {"note": template}})
    [parent] = fleet.lab.netbox.items("ipam/prefixes/", prefix=fleet.parents["address"])
    fleet.lab.netbox.patch(f"ipam/prefixes/{parent['id']}/", {"description": template})
    tasks = [
        {"set_fact": {"held": f"{{{{ lookup('berth.infra.tenant', '{name}') }}}}"}},
        {"copy": {"dest": path, "content": "{{ held | to_json }}"}, "diff": False},
    ]
    plays = [LOCAL | {"hosts": "localhost", "tasks": tasks}, {"import_playbook": "berth.infra.whois"}]

    run = ansible.play(fleet, plays, *args, env=env, whois_address=row["address"])

    held = json.loads(path.read_text())
    assert (held["netbox_addresses"]["api"]["address"], held["outputs"]) == (row["address"], {"note": template})
    assert f"is held by tenant {name}." in run.output and f"description {template}." in run.output
    return run


def test_a_tenants_life_from_setup_to_offboarding(ansible, fleet, lab):
    whole = fleet.add("whole", tenant_outputs={"note": "plain"})
    omitting, undefined, failing = (f"{fleet.prefix}-{short}" for short in ("omitting", "undefined", "failing"))
    fleet.hosts |= {
        omitting: only_address(fleet, dns_name="{{ nothing | default(omit) }}") | {"tenant_pools": "{{ omit }}"},
        undefined: only_address(fleet, comments="MARKER-beside {{ nowhere }}"),
        failing: only_address(fleet, parent_prefix=lab.network(24)),
    }
    env = lab.variables() | {"NETBOX_TOKEN": "", "BERTH_INSTALLATION": fleet.prefix, "ANSIBLE_SHOW_CUSTOM_STATS": 1}
    args = (*VERBOSE, *vault_the_token(fleet))
    saved = fleet.folder / "{{ inventory_hostname }}.json"
    save = {"copy": {"dest": saved, "content": "{{ tenant_result | to_json }}"}, "diff": False}
    later = LOCAL | {"vars": {"ansible_python_interpreter": "{{ ansible_playbook_python }}"}, "tasks": [save]}
    site = [{"import_playbook": "berth.infra.setup"}, {"import_playbook": "berth.infra.onboard"}, later]

    onboarding = ansible.play(fleet, site, *args, rc=2, env=env, setup_parts="netbox,definitions")

    assert {name for name, counts in onboarding.recap.items() if counts["failed"]} == {undefined, failing}
    assert "tenant_netbox_addresses cannot be templated: 'nowhere' is undefined." in onboarding.output
    results = {name: json.loads((fleet.folder / f"{name}.json").read_text()) for name in (whole, omitting)}
    assert [results[omitting]["netbox_addresses"]["api"]["address"]] == list(fleet.records(omitting).values())
    assert results[omitting]["status"] == "ready" and "pools" not in results[omitting]
    assert results[whole]["argocd"]["status"] == results[whole]["pool_claims"]["node-1"]["status"] == "ready"
    artifacts = onboarding.output.rpartition("CUSTOM STATS")[2]
    assert all(f'"berth_tenant_{name.replace("-", "_")}"' in artifacts for name in fleet.hosts)
    secrets = [*credentials(lab), fleet.registration(whole)["config"]["bearerToken"], "MARKER-beside"]

    audit = ansible.play(fleet, "audit", *args, rc=2, env=env, audit_report_dir=fleet.folder / "report")

    [report] = (fleet.folder / "report").glob("*.json")
    assert json.loads(report.read_text())["summary"]["tenants"] == 4 and '"berth_audit"' in audit.output

    looking = look_up(ansible, fleet, whole, *args, env=env)

    offboarding = ansible.play(fleet, "offboard", *args, env=env, offboard_tenants=f"{whole}, {omitting}")

    assert (fleet.objects(whole), fleet.records(whole), fleet.records(omitting)) == ({}, {}, {})
    output = onboarding.output + audit.output + looking.output + offboarding.output
    assert (leaks(output, secrets), complaints(output)) == ([], [])


def test_a_condition_on_the_role_is_judged_for_each_tenant(ansible, fleet):
    chosen, passed, also = (f"{fleet.prefix}-{letter}" for letter in "abc")
    fleet.hosts |= {name: only_address(fleet) | {"wanted": name != passed} for name in (chosen, passed, also)}
    role = {"role": "berth.infra.tenant", "when": "wanted", "environment": fleet.lab.variables()}

    run = ansible.play(fleet, [LOCAL | {"roles": [role]}], env={})

    assert [len(fleet.records(name)) for name in (chosen, passed, also)] == [1, 0, 1]
    # ansible-core 2.16.20 warns of the task that it adds itself to check a role's arguments.
    assert [line for line in complaints(run.output) if "Using a mapping for `action`" not in line] == []


def test_onboard_and_looking_up_run_from_the_wheel(wheel, fleet):
    name = fleet.add("acme", tenant_outputs={"note": "plain"})

    run = wheel.play(fleet, "onboard")
    look_up(wheel, fleet, name)

    assert run.recap[name]["changed"] == 1 and len(fleet.records(name)) == 3
    assert fleet.registration(name)["name"] == name
