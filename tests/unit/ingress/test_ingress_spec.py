"""Options as people write them, and the planner on plain values."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from ansible_collections.berth.infra.plugins.module_utils._ingress.options import OPTIONS, parse, split_hostname
from ansible_collections.berth.infra.plugins.module_utils._ingress.plan import plan
from ansible_collections.berth.infra.plugins.module_utils._ingress.report import report
from ansible_collections.berth.infra.plugins.module_utils._ingress.warnings import about_write
from tests.support.ingress import ITEM


def spec_of(**options):
    return parse(validate(OPTIONS, {**ITEM, "namespace": "acme", **options}) | {"installation": "default"})


@pytest.mark.parametrize(
    ("hostname", "expected"),
    [
        ("a.example", ("a.example", None)),
        ("a.example:443", ("a.example", 443)),
        (" A.Example.:8443 ", ("a.example", 8443)),
    ],
)
def test_a_hostname_is_split_and_tidied(hostname, expected):
    assert split_hostname(hostname) == expected


@pytest.mark.parametrize(
    "hostname",
    [
        *(f"a.example:{port}" for port in ("", "x", "0", "70000")),
        *(":443", "https://a.example", "[2001:db8::1]:443", "2001:db8::1", "192.0.2.1:443", "*.example", "a`b.example"),
    ],
)
def test_what_is_no_dns_name_and_port_is_refused(hostname):
    with pytest.raises(InvalidInput, match="hostname"):
        split_hostname(hostname)


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"hostname": ""}, "hostname is required"),
        ({"service": {"name": "acme", "port": 0}}, "service"),
        ({"passthrough": "gateway"}, "parent_refs is required"),
        ({"passthrough": "ngnix"}, "Did you mean nginx"),
        ({"labels": {"berth.infra/tenant": "x"}}, "reserved"),
        ({"owner": {"api_version": "a/b/c", "kind": "K", "name": "n"}}, "owner.api_version"),
    ],
)
def test_a_bad_option_is_named(options, field):
    with pytest.raises(InvalidInput, match=field):
        spec_of(**options)


def test_survey_answers_mean_the_same_as_clean_values():
    untidy = spec_of(service="{name: acme, port: '6443'}", passthrough=" Traefik", entry_points="a, b", wait="yes")
    assert untidy == spec_of(passthrough="traefik", entry_points=["a", "b"], wait=True)


def test_a_namesake_control_plane_is_no_controller_unless_asked():
    owner = {"apiVersion": "kamaji.clastix.io/v1alpha1", "kind": "TenantControlPlane", "name": "acme", "uid": "1"}
    assert spec_of(owner=owner).reference["controller"] is False
    assert spec_of(owner=owner, name="acme-public").reference["controller"] is True
    (warning,) = about_write(spec_of(owner=owner | {"controller": True}), {})
    assert "Kamaji deletes" in warning


@pytest.mark.parametrize(
    ("generation", "accepted", "resolved", "reason"),
    [(2, "True", "True", "Ready"), (1, "True", "True", "NotAccepted"), (2, "True", "False", "RouteRefused")],
)
def test_a_tls_route_is_ready_once_its_present_generation_is_accepted(generation, accepted, resolved, reason):
    spec = spec_of(passthrough="gateway", parent_refs=[{"name": "edge"}], wait=True)
    route = plan(spec, {})[0].predicted
    route["metadata"]["generation"] = 2
    said = {"Accepted": accepted, "ResolvedRefs": resolved}
    conditions = [{"type": name, "status": status, "observedGeneration": generation} for name, status in said.items()]
    route["status"] = {"parents": [{"parentRef": {"name": "edge"}, "conditions": conditions}]}
    gateway = {"status": {"addresses": [{"value": "192.0.2.1"}, {"type": "Hostname", "value": "lb.example"}]}}
    outcome = report(spec, {spec.ref: route, spec.route.parents[0].gateway: gateway})
    assert outcome.reason == reason
    assert outcome.values["load_balancer"] == [{"ip": "192.0.2.1"}, {"hostname": "lb.example"}]
