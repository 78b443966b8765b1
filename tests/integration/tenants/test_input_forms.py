"""Input as people write it gives the same tenant as the clean form."""

import codecs

import yaml

from tests.support import site
from tests.support.playbook import run_playbook


def test_an_ini_inventory_with_untidy_values_changes_nothing_after_the_clean_form(fleet, lab, tmp_path):
    name, parent, pool = fleet.add("acme"), lab.network(48), lab.network(24).removesuffix(".0/24")
    site.add_parent(lab.netbox, parent)
    fleet.hosts[name] = {
        "tenant_netbox_addresses": {"api": {"parent_prefix": parent, "preserve_in_netbox": True}},
        "tenant_netbox_prefixes": {"pods": {"parent_prefix": fleet.parents["prefix"], "prefix_length": 28}},
        "tenant_netbox_ranges": {"lb": {"parent_prefix": fleet.parents["range"], "size": 4}},
        "tenant_pools": {"nodes": {"addresses": [f"{pool}.10-{pool}.20"], "prefix": 24}},
        "tenant_pool_claims": {"node-0": {"pool": "nodes"}},
        "tenant_memcached": {"tls": {"enabled": True}, "instances": {"sessions": {"replicas": 3}}},
        "tenant_ingress": {"hostname": f"{name}.example.test", "service": {"name": "api", "port": 6443}},
    }
    fleet.run("onboard")

    untidy = f"""
        [tenants]
        {name} tenant_protected=no tenant_namespace=
        [tenants:vars]
        tenant_netbox_addresses={{api: {{parent_prefix: " {parent.upper()} ", preserve_in_netbox: "True", vrf: ""}}}}
        tenant_netbox_prefixes={{"pods": {{"parent_prefix": "{fleet.parents["prefix"]}", "prefix_length": "/28"}}}}
        tenant_netbox_ranges={{lb: {{parent_prefix: {fleet.parents["range"]}, size: "4"}}}}
        tenant_pools={{nodes: {{addresses: "{pool}.10 - {pool}.20", prefix: /24, gateway: ""}}}}
        tenant_pool_claims={{node-0: {{pool: "nodes "}}}}
        tenant_memcached={{tls: {{enabled: "yes"}}, instances: {{sessions: {{replicas: "3"}}}}}}
        tenant_ingress={{hostname: {name.upper()}.Example.test, service: {{name: api, port: "6443"}}}}
        tenant_argocd=
    """
    (tmp_path / "hosts.ini").write_bytes("\r\n".join(line.strip() for line in untidy.splitlines()).encode())
    from_windows = codecs.BOM_UTF8 + yaml.safe_dump(lab.management.config()).replace("\n", "\r\n").encode()
    (tmp_path / "kubeconfig").write_bytes(from_windows)
    for ending in ("/", "/api"):
        env = {"KUBECONFIG": tmp_path / "kubeconfig", "NETBOX_URL": lab.netbox.url + ending, "K8S_AUTH_HOST": ""}
        survey = ["-e", "tenant_fail_on_waiting=false tenant_state=", "--diff", "-v"]
        run = run_playbook(lab, "berth.infra.onboard", tmp_path / "hosts.ini", args=survey, env=env)
        assert (run.rc, run.recap[name]["changed"]) == (0, 0), run.output
        assert f"{pool}.10/24" in run.output.rpartition("TENANT ")[2] and "Plan: no changes" in run.output
