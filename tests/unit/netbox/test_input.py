"""Options, hashes and the stored formats."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.berth.infra.plugins.module_utils._core.netbox.client import batches, etag
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from ansible_collections.berth.infra.plugins.module_utils._netbox.allocate import locks
from ansible_collections.berth.infra.plugins.module_utils._netbox.model import marks
from ansible_collections.berth.infra.plugins.module_utils._netbox.model.custom import Value
from ansible_collections.berth.infra.plugins.module_utils._netbox.model.kinds import ADDRESS, PREFIX, RANGE
from ansible_collections.berth.infra.plugins.module_utils._netbox.options import OPTIONS, parse
from ansible_collections.berth.infra.plugins.modules.netbox_ip_claim import MODULE
from tests.support.netbox import OPERATOR_SIGNATURE

SELECTOR = {
    "tenant": "MY_TENANT",
    "site": "MY_SITE",
    "family": "IPv4",
    "environment": "Production",
    "poolName": "Pool 1",
}


def claim(kind, label="prod/web", **options):
    namespace, name = label.split("/")
    return parse(
        kind, validate(OPTIONS[kind], {"namespace": namespace, "name": name, **options}) | {"installation": "x"}
    )


@pytest.mark.parametrize(
    ("kind", "label", "options", "expected"),
    [
        (
            ADDRESS,
            "e2e/ipaddressclaim-ipv4-restore-1",
            {"parent_prefix": "3.1.2.0/24"},
            "c7113eab8a61aad6a7618acb510622555d75d0c3",
        ),
        (
            ADDRESS,
            "e2e/ipaddressclaim-ipv6-restore-1",
            {"parent_prefix": "3:1:2::/64"},
            "bf12294d295d4dadec934bc511dfaa78a87e171b",
        ),
        (
            ADDRESS,
            "prod/web",
            {"parent_prefix": "10.0.0.0/24", "tenant": "Zürich"},
            "18b309689eedf437c934976f770109a2929733e4",
        ),
        (
            PREFIX,
            "e2e/prefixclaim-ipv4-parentprefix-restore-1",
            {"parent_prefix": "2.0.3.0/24", "prefix_length": 28},
            "00b8772de73cdac083b0732d5bb85ab4f0caa16c",
        ),
        (
            PREFIX,
            "e2e/prefixclaim-ipv4-parentprefixselector-apply",
            {"parent_prefix_selector": SELECTOR, "prefix_length": "/31", "tenant": "MY_TENANT_2"},
            "46116345cc81820fdb412dc83e7147d4b1dc1afa",
        ),
        (
            RANGE,
            "e2e/iprangeclaim-ipv6-restore-1",
            {"parent_prefix": "3:2:2::/64", "size": 30},
            "63e120bdabdb0f18598573f1c7f068e03bfcae62",
        ),
        (
            RANGE,
            "prod/lb",
            {"parent_prefix": "10.0.0.0/24", "size": "8", "tenant": ""},
            "84525cff308240706ffd7d35abefb3c6388518a3",
        ),
    ],
)
def test_hashes_equal_netbox_operators(kind, label, options, expected):
    assert claim(kind, label, **{"tenant": "MY_TENANT"} | options).hashes[0] == expected


@pytest.mark.parametrize("parent", ["2001:DB8::/32", " 2001:db8:: / 32 ", "2001:db8::7/32", "2001:0db8:0::/32"])
@pytest.mark.parametrize("length", [48, "/48", " 48 "])
def test_an_untidy_form_writes_the_tidy_hash(parent, length):
    tidy = claim(PREFIX, parent_prefix="2001:db8::/32", prefix_length=48, tenant="Acme")
    assert claim(PREFIX, parent_prefix=parent, prefix_length=length, tenant=" Acme ").hashes[0] == tidy.hashes[0]


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        (ADDRESS, {"parent_prefix": None}, "parent_prefix or parent_range is required"),
        (ADDRESS, {"parent_prefix": "10.0.0.0"}, "not a prefix"),
        (ADDRESS, {"parent_prefix": "10.0.0.0/33"}, "not a prefix"),
        (ADDRESS, {"parent_range": "10.0.0.1-10.0.0.9"}, "exclude each other"),
        (ADDRESS, {"parent_prefix": None, "parent_range": "10.0.0.9-10.0.0.1"}, "reversed"),
        (ADDRESS, {"parent_prefix": None, "parent_range": "10.0.0.1-fd00::1"}, "mixes IPv4 and IPv6"),
        (ADDRESS, {"address": "fd00::1"}, "inside its parent"),
        (ADDRESS, {"dns_name": "a b"}, "dns_name"),
        (ADDRESS, {"interface": {"name": "eth0"}}, "device or virtual_machine"),
        (ADDRESS, {"comments": "berth.infra: claim=a/b"}, "Berth's own"),
        (ADDRESS, {"previous_name": "web"}, "equals name"),
        (PREFIX, {}, "prefix_length is required"),
        (PREFIX, {"prefix_length": 24}, "25 to 32"),
        (PREFIX, {"prefix_length": 33}, "25 to 32"),
        (PREFIX, {"prefix_length": 28, "prefix": "10.0.0.0/29"}, "does not have prefix_length"),
        (PREFIX, {"parent_prefix": None, "parent_prefix_selector": {"family": "5"}}, "IPv4 or IPv6"),
        (PREFIX, {"parent_prefix": None, "parent_prefix_selector": {"pool": ""}}, "is empty"),
        (RANGE, {"size": 1}, "2 to 65536"),
        (RANGE, {"size": 8, "start_address": "10.0.0.250"}, "inside its parent"),
    ],
)
def test_bad_options_name_their_cause(kind, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        claim(kind, **{"parent_prefix": "10.0.0.0/24"} | options)


@pytest.mark.parametrize(
    ("connection", "cause"),
    [
        ({"netbox_url": None}, "NETBOX_URL"),
        ({"netbox_url": "netbox.example.test"}, "netbox_url"),
        ({"netbox_url": "http://me:marker@127.0.0.1"}, "without a login"),
        ({"netbox_token": None}, "NETBOX_TOKEN"),
        ({"netbox_token": "a marker"}, "netbox_token"),
        ({"ca_cert": "/no/such/file"}, "does not exist"),
    ],
)
def test_a_bad_connection_is_refused_before_any_request(connection, cause, monkeypatch):
    monkeypatch.setattr("requests.Session.request", lambda *args, **kwargs: pytest.fail("a request was sent"))
    args = {"name": "a", "namespace": "b", "state": "absent", "netbox_url": "http://127.0.0.1", "netbox_token": "token"}
    result = MODULE.execute(args | connection)
    assert result["failed"] and cause in result["msg"] and "marker" not in str(result)


def test_the_mark_has_a_fixed_form_and_survives_an_edit_in_a_browser():
    mark = marks.Mark("acme/api", "east", "acme", True, marks.RELEASED, "ab12", "fd00::/48", ("dns_name", "tag.a b,c"))
    line = (
        "berth.infra: claim=acme/api installation=east tenant=acme preserve=true state=released key=ab12 "
        "parent=fd00::/48 set=dns_name,tag.a%20b%2Cc"
    )
    assert marks.comments("Before", mark) == f"Before\n\n{line}"
    edited = f"Before\r\n\r\n{line} future=1\r\nAfter"
    assert marks.Mark.find(edited) == mark and marks.comment_text(edited).split() == ["Before", "After"]


@pytest.mark.parametrize("length", range(0, 200, 3))
def test_a_description_of_any_length_fits_and_either_wording_is_left_alone(length):
    text = "ü" * length
    theirs = (f"a/b // {text}"[:170] + OPERATOR_SIGNATURE)[:200].strip()
    ours = marks.description("a/b", text)
    assert len(ours) <= 200 and ours.startswith("a/b // ")
    assert marks.says(ours, "a/b", text) and marks.says(theirs, "a/b", text) and not marks.says(ours, "a/b", "x")
    assert marks.description_text(ours) == marks.description_text(theirs) == text[:163]


@pytest.mark.parametrize(
    ("type_name", "given", "stored"),
    [
        ("decimal", "1.50", 1.5),
        ("date", "2030-01-02", "2030-01-02"),
        ("url", "example.test", "https://example.test"),
        ("select", "gold", {"value": "gold", "label": "Gold"}),
        ("multiselect", "b, a", [{"value": "a"}, {"value": "b"}]),
        ("object", "7", {"id": 7, "name": "x"}),
        ("multiobject", [], None),
        ("json", {"a": [1]}, {"a": [1]}),
        ("text", 5, "5"),
    ],
)
def test_a_custom_field_equals_what_netbox_reads_back(type_name, given, stored):
    value = Value.read(type_name, given, "field")
    assert value.matches(stored) and not value.matches("99")


def test_lease_names_are_the_operators_and_always_valid():
    assert locks.lease_names(["2001:DB8::/32", "10.0.0.0/24", " 10.0.0.0/24", ""]) == ["10.0.0.0-24", "2001-db8---32"]
    assert locks.lease_names(["::/64"]) == ["0---64"]


def test_an_etag_is_in_utc_whatever_netboxs_time_zone():
    assert etag({"last_updated": "2030-01-01T13:00:00.250000+01:00"}) == 'W/"2030-01-01T12:00:00.250000+00:00"'


def test_no_query_outgrows_a_request_line():
    values = [f"{number:040x}" for number in range(500)]
    groups = list(batches("cf_netboxOperatorRestorationHash", values))
    assert [value for group in groups for value in group] == values and max(map(len, groups)) * 74 < 1200
