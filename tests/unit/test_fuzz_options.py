"""Any options give a spec or a named error."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.task.options import as_dict, validate
from ansible_collections.berth.infra.plugins.module_utils._tenants.sections import CONNECTION_OPTIONS, SECTIONS
from tests.support.argocd import context_for
from tests.support.fuzz import SECRET, Fuzzer, attempt
from tests.support.manual import first_example

MARKS = {"labels": {"tier": "gold"}, "annotations": {"example.test/a": "b"}}
CONTENT = {"tenant": "Acme", "tags": ["a"], "description": "text", "comments": "text", "custom_fields": {"a": 1}}
AMOUNTS = {"requests": {"cpu": "250m", "memory": "1Gi"}, "limits": {"memory": "2Gi"}}
ROUTE = {"hostname": "a.example.test", "service": {"name": "api", "port": 6443}}
VALID = {
    "netbox_addresses": [
        {"parent_prefix": "10.0.0.0/24", "dns_name": "a.example.test"} | CONTENT,
        {"parent_range": "10.0.0.1-10.0.0.9"},
        {"parent_prefix": "2001:db8::/64", "address": "2001:db8::1/64"},
    ],
    "netbox_prefixes": [
        {"parent_prefix": "10.0.0.0/16", "prefix_length": "/24"} | CONTENT,
        {"parent_prefix_selector": {"family": "IPv4", "site": "a"}, "prefix_length": 28},
    ],
    "netbox_ranges": [{"parent_prefix": "10.0.0.0/24", "start_address": "10.0.0.8", "size": 8}],
    "pools": [
        {"addresses": ["10.0.0.0/24", "10.0.0.3-10.0.0.9"], "prefix": 24, "gateway": "10.0.0.1"} | MARKS,
        {"prefixes": ["2001:db8::/48"], "allocation_prefix_length": 64},
    ],
    "pool_claims": [{"pool": "nodes", "address": "10.0.0.7"} | MARKS],
    "ingress": [
        ROUTE | MARKS | {"owner": {"api_version": "v1", "kind": "ConfigMap", "name": "a"}},
        ROUTE | {"passthrough": "gateway", "parent_refs": [{"name": "a", "port": 443}]},
    ],
    "argocd": [{"kubeconfig_secret": {"name": "a", "key": "value"}, "namespaces": ["a"], "shard": 1} | MARKS],
    "memcached": [
        {
            "instances": {"cache": {"replicas": 3, "resources": AMOUNTS, "node_selector": {"a": "b"}}},
            "tls": {"duration": "90d", "renew_before": "1h30m"},
        }
    ],
}


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.key)
def test_an_items_options(section):
    fuzzer, context, capability = Fuzzer(section.key), context_for(), section.capability
    valid = VALID.get(section.key) or [first_example(section.module)]
    samples = [{"name": "a", "namespace": "a", "part_of": "a"} | sample for sample in valid]
    for sample in samples:
        assert capability.read(context, sample)
    for _ in range(800):
        item = fuzzer.edited(fuzzer.choice(samples))
        if fuzzer.random() < 0.4:
            item = fuzzer.choice(samples) | {fuzzer.choice(list(capability.options)): fuzzer.value()}
        if read := attempt(capability.read, context, item):
            assert capability.identity(read[1]).encode()


def test_a_connection_written_as_text():
    fuzzer = Fuzzer(1)

    def read(text):
        return validate(CONNECTION_OPTIONS, as_dict(text, "tenant_connection"), "tenant_connection.")

    parts = ["{", "netbox_url: https://a.test", ", ", "concurrency: 4", ", ", "netbox_token", ": ", "%s", "}"]
    accepted = 0
    for _ in range(1500):
        index = fuzzer.choice([0, 1, 2, 3, 4, 5, 6, 8])
        text = "".join([*parts[:index], fuzzer.text(parts[index]), *parts[index + 1 :]])
        accepted += bool(attempt(read, text.replace("%s", SECRET)))
    assert 0 < accepted < 1500
