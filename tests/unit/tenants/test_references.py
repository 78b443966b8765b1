"""References as they are read, checked and ordered before any server is asked."""

from ipaddress import ip_network

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.engine.outcome import Change, Outcome, Status
from ansible_collections.berth.infra.plugins.module_utils._core.errors import Waiting
from ansible_collections.berth.infra.plugins.module_utils._core.reasons import Reason
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.module_utils._tenants import fleet
from ansible_collections.berth.infra.plugins.module_utils._tenants.offboarding.order import later_waves
from ansible_collections.berth.infra.plugins.module_utils._tenants.references import own_prefix
from ansible_collections.berth.infra.plugins.module_utils._tenants.references.nodes import Role
from ansible_collections.berth.infra.plugins.module_utils._tenants.references.syntax import Filler, Reader
from ansible_collections.berth.infra.plugins.module_utils._tenants.references.values import UNKNOWN, Values

NODES = "${netbox_prefixes.nodes.prefix}"
API = "${netbox_addresses.api.ip}"
POOL = {"addresses": [NODES], "gateway": "first", "reserve_first": 9}
ARGOCD = {"kubeconfig_secret": {"name": "acme-kubeconfig"}}
INGRESS = {"hostname": "acme.example.test:443", "service": {"name": "acme"}}
BASE = {
    "netbox_addresses": {"api": {"parent_prefix": "10.20.0.0/22"}},
    "netbox_prefixes": {"nodes": {"parent_prefix": "10.100.0.0/16", "prefix_length": 24}},
}
OWN = {"vip": {"parent_prefix": NODES}}


def read(**sections):
    variables = {f"tenant_{key}": value for key, value in (BASE | sections).items()}
    [run] = fleet.gather([("acme", variables)], Mode())
    return run


def refusal(**sections):
    result = read(**sections).result()
    assert (result["status"], result["reason"]) == ("failed", "InvalidInput"), result
    return result["msg"]


def wiring(**sections):
    run = read(**sections)
    assert run.status == Status.READY, run.result()["msg"]
    return run.wiring


def waves(**sections):
    found = {}
    for node in wiring(**sections).nodes:
        if node.role is not Role.OUTPUT:
            found.setdefault(node.turn.wave, []).append(str(node))
    return list(found.values())


def filled(text, value):
    return Filler(lambda reference: value).fill(Reader().value(text, "here"))


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("${pools.a.counts}", {"total": 3}, {"total": 3}),
        ("${pools.a.counts.total}", 3, 3),
        ("${ pools.a.counts.total }\n", 3, 3),
        ("${netbox_prefixes.a.vrf}", None, None),
        ("n=${pools.a.counts.total}, ${pools.a.counts.total}", 3, "n=3, 3"),
        ("is ${memcached.image_match}", True, "is true"),
        ({"a": [{"b": "x${ingress.host}"}], "${ingress.host}": 1}, "y", {"a": [{"b": "xy"}], "${ingress.host}": 1}),
        ("$${ingress.host} ${ingress.host} $${HOME} $$ $", "y", "${ingress.host} y ${HOME} $$ $"),
        ("${ingress.host}!", "${argocd.server} $${x}", "${argocd.server} $${x}!"),
    ],
)
def test_a_reference_is_replaced_once_and_alone_it_keeps_its_type(text, value, expected):
    assert filled(text, value) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("${HOME}", "${POOL}", "${pool}", "${MEMCACHED_PORT}", "${ARGOCD_APP_NAME}", "${ingress:-nginx}", "${}"),
        *("${env.HOME}", "${request.host}", "${tools.kubectl}", "${egress.ip}", "${inputs.name}", "${array[0]}", "${"),
    ],
)
def test_what_starts_with_no_section_stays_text(text):
    assert filled(f"a {text} b", "wrong") == f"a {text} b"


@pytest.mark.parametrize(
    ("wrong", "nearest"),
    [
        ("${netbox_adresses.api.ip}", API),
        ("${NETBOX_ADDRESSES.api.ip}", API),
        ("${netbox.addresses.api.ip}", API),
        ("${tenant_netbox_addresses.api.ip}", API),
        ("${tenant_result.netbox_addresses.api.ip}", API),
        ("${netbox_addresses.apii.ip}", API),
        ("${netbox_addresses.ip}", API),
        ("${netbox_addresses.api.ip.text}", API),
        ("${netbox_prefixes.api.ip}", API),
        ("${netbox_ranges.api.ip}", API),
        ("${netbox_addresses.api.adress}", "${netbox_addresses.api.address}"),
        ("${pool.nodes.counts.totl}", "${pools.nodes.counts.total}"),
        ("${memcached.instances.sesions.servers[0]}", "${memcached.instances.sessions.servers.0}"),
        ("${outputs.ap}", "${outputs.api}"),
    ],
)
def test_a_wrong_path_is_named_with_its_place_and_the_nearest_valid_one(wrong, nearest):
    msg = refusal(
        pools={"nodes": POOL},
        memcached={"instances": {"sessions": {}}},
        outputs={"api": API},
        ingress=INGRESS | {"annotations": {"note": f"see {wrong}"}},
    )
    assert msg.startswith(f"tenant_ingress.annotations.note: {wrong.replace('[0]', '.0')} names nothing.")
    assert f"The nearest valid path is {nearest}." in msg


@pytest.mark.parametrize(
    ("sections", "expected"),
    [
        ({"outputs": {"a": "${ingress.host}"}}, "tenant_outputs.a: ${ingress.host} names nothing. The tenant has no"),
        ({"outputs": {"a": "${netbox_addresses.api.changed}"}}, "changed tells of one run"),
        ({"outputs": {"a": "${netbox_addresses.api.ip"}}, "has no closing brace"),
        ({"outputs": {"a": "${netbox_addresses.api.ip | upper}"}}, "A reference is only a path"),
        ({"outputs": {"a": "at ${netbox_addresses.api}"}}, "is a mapping, so it cannot stand inside a text"),
        ({"outputs": {"a b": API}}, "The output name 'a b' is not valid"),
        ({"outputs": {"a": API}, "argocd": ARGOCD | {"annotations": {"a": "x"}}}, "tenant_argocd.annotations.a: "),
        ({"outputs": {"a": API}, "argocd": ARGOCD | {"annotations": "a: x"}}, "tenant_outputs.a is published as"),
        ({"argocd": ARGOCD | {"name": API}}, "cannot stand in name"),
        ({"pools": {"p": POOL | {"state": API}}}, "cannot stand in state"),
        ({"pools": "{p: {addresses: [" + NODES + "]}}"}, "put each ${...} in quotes"),
        ({"pools": {"p": POOL}, "netbox_prefixes": {"nodes": {"state": "absent"}}}, "nodes has state: absent"),
        # What holds no reference is checked as ever.
        ({"pools": {"p": POOL | {"gatway": "first"}}}, "tenant_pools.p: gatway is not an option"),
        ({"pools": {"p": POOL | {"gateway": "frist"}}}, "tenant_pools.p: gateway has 'frist'"),
        ({"pools": {"p": POOL | {"reserve_first": "many"}}}, "reserve_first must be a whole number"),
        ({"pools": {"p": POOL | {"reserve_first": 300}}}, "leaves none of the pool's 254"),
        ({"pools": {"p": POOL | {"addresses": ["${netbox_prefixes.nodes}"]}}}, "vrf, prefix, parent_prefix"),
        ({"pools": {"p": POOL | {"wait_timeout": 9999}}}, "Other tenants wait"),
        ({"netbox_addresses": {"v": {"parent_prefix": NODES, "dns_name": "a b"}}}, "dns_name 'a b' is not valid"),
        ({"netbox_ranges": {"r": {"parent_prefix": NODES}}}, "size is required"),
        ({"argocd": ARGOCD | {"token_lifetime": 5, "labels": {"ip": API}}}, "token_lifetime is in seconds"),
    ],
)
def test_bad_input_fails_the_tenant_before_any_server_is_asked(sections, expected):
    assert expected in refusal(**sections)


@pytest.mark.parametrize(
    "sections",
    [
        {"pools": {"p": {"addresses": [NODES], "gateway": "10.100.7.1", "excluded_addresses": ["10.100.7.2"]}}},
        {"netbox_addresses": {"v": {"parent_prefix": NODES, "address": "10.100.7.3"}}},
        {"pools": {"p": {"addresses": [API + "-10.20.0.200"], "prefix": 22}}},
        {"pools": {"p": {"addresses": NODES}}},
        {"pools": {"p": {"addresses": f'["{NODES}"]'}}},
        {"pools": {"p": {"addresses": f"{NODES}, {API}", "prefix": 8}}},
        {"pools": f'{{p: {{addresses: ["{NODES}"]}}}}'},
        {"pools": {"p": f"addresses: {NODES}"}},
        {"pools": {"p": POOL}, "pool_claims": {"c": {"pool": "${pools.p.name}", "namespace": "${pools.p.namespace}"}}},
        {"pools": {"p": {"state": "absent", "addresses": ["${netbox_prefixes.gone.prefix}"]}}},
        {"netbox_addresses": {"a.b": OWN["vip"]}, "outputs": {"x": "${netbox_addresses.a.b.ip}"}},
        {"netbox_addresses": {"a.b": OWN["vip"]}, "outputs": {"x": "${netbox_addresses['a.b'].ip}"}},
        {"outputs": {"all": "${netbox_addresses}", "one": "${outputs.all.api.ip}"}},
        {"ingress": INGRESS, "outputs": {"lb": "${ingress.addresses[1]}"}},
    ],
)
def test_what_may_be_right_once_its_values_are_known_is_accepted(sections):
    assert wiring(**sections).nodes


def test_a_bad_reference_quotes_none_of_the_text_around_it():
    for reference in ("${ingress.hots}", "${ingress.host s3cr3t}", "${ingress.host", "${ingress}"):
        msg = refusal(ingress=INGRESS, argocd={"cluster_kubeconfig": f"token: s3cr3t {reference} s3cr3t"})
        assert msg.startswith("tenant_argocd.cluster_kubeconfig: ")
        assert "s3cr3t" not in msg


@pytest.mark.parametrize(
    ("sections", "chain"),
    [
        ({"outputs": {"a": "${outputs.a}"}}, ["outputs.a"]),
        (
            {"pools": {"p": POOL | {"gateway": "${pool_claims.c.ip}"}}, "pool_claims": {"c": {"pool": "p"}}},
            ["pools.p", "pool_claims.c"],
        ),
        (
            {
                "netbox_prefixes": {"nodes": BASE["netbox_prefixes"]["nodes"] | {"description": "${outputs.n}"}},
                "outputs": {"n": "${pools.p.name}"},
                "pools": {"p": POOL},
            },
            ["netbox_prefixes.nodes", "outputs.n", "pools.p"],
        ),
    ],
)
def test_a_cycle_is_shown_as_a_chain(sections, chain):
    assert " -> ".join([*chain, chain[0]]) in refusal(**sections)


def test_a_tenant_without_references_or_outputs_has_no_wiring():
    assert wiring(pools={"p": {"addresses": ["10.0.0.0/24"]}}, argocd=ARGOCD) is None


def test_references_that_follow_the_usual_order_need_one_wave():
    assert waves(pools={"p": POOL}, outputs={"a": API}, argocd=ARGOCD) == [
        ["netbox_addresses.api", "netbox_prefixes.nodes", "pools.p", "outputs", "argocd"]
    ]


def test_a_delayed_pool_delays_its_claims_and_a_delayed_ingress_delays_argocd():
    assert waves(
        netbox_prefixes={"nodes": {"parent_prefix": "${netbox_prefixes.site.prefix}", "prefix_length": 24}}
        | {"site": {"parent_prefix": "10.0.0.0/8", "prefix_length": 16}},
        pools={"p": POOL, "typed": {"addresses": ["10.9.0.0/24"]}},
        pool_claims={"late": {"pool": "p"}, "early": {"pool": "typed"}},
        ingress=INGRESS | {"annotations": {"ip": "${pool_claims.late.ip}"}},
        argocd=ARGOCD,
    ) == [
        ["netbox_addresses.api", "netbox_prefixes.site", "pools.typed", "pool_claims.early"],
        ["netbox_prefixes.nodes", "pools.p", "pool_claims.late", "ingress", "argocd"],
    ]


def test_what_refers_to_argocd_follows_it_and_an_output_has_it_served_again():
    ingress = INGRESS | {"annotations": {"server": "${argocd.server}"}}
    assert waves(argocd=ARGOCD, ingress=ingress, outputs={"host": "${ingress.host}"})[1:] == [
        ["ingress", "outputs", "argocd"]
    ]


def test_items_that_are_removed_go_in_the_reverse_order():
    gone = {"state": "absent"}
    assert waves(
        netbox_addresses={},
        netbox_prefixes={"nodes": gone},
        pools={"p": POOL | gone},
        pool_claims={"c": {"pool": "p"} | gone},
    ) == [["pool_claims.c"], ["pools.p"], ["netbox_prefixes.nodes"]]


def test_offboarding_keeps_a_pool_claim_until_the_pool_that_is_built_on_it_is_gone():
    found = wiring(
        pools={"blocks": {"prefixes": ["fd00::/48"]}, "nodes": {"addresses": ["${outputs.block}"]}},
        pool_claims={"block": {"pool": "blocks"}, "node": {"pool": "nodes"}},
        outputs={"block": "${pool_claims.block.address}"},
    )
    assert {f"{section.key}.{name}": wave for (section, name), wave in later_waves(found).items()} == {
        "pool_claims.block": 1,
        "pools.blocks": 1,
    }


def test_a_claim_with_references_is_known_by_its_label_and_by_its_hash_only_if_that_is_certain():
    typed = BASE["netbox_addresses"]["api"]
    run = read(netbox_addresses=OWN | {"api": typed | {"description": NODES}})
    claims = {claim.name: claim for claim in run.claims}
    assert (claims["vip"].label, claims["vip"].hashes) == ("acme/vip", ())
    assert claims["api"].hashes == read().claims[0].hashes
    assert all(claim.content for claim in run.claims)


def test_a_leaving_tenant_is_not_held_up_by_a_bad_reference():
    run = read(state="absent", netbox_addresses={"a": {"parent_prefix": "${pools.x.y}", "preserve_in_netbox": True}})
    assert run.status == Status.ABSENT
    assert run.claims[0].preserve


@pytest.mark.parametrize(
    ("pool", "sections", "expected"),
    [
        ({}, {"netbox_addresses": OWN}, "keeps back nothing"),
        ({"gateway": "first"}, {"netbox_addresses": OWN}, "keeps back nothing"),
        ({"gateway": "first", "reserve_first": 1}, {"netbox_addresses": OWN}, "keeps back nothing"),
        ({"excluded_addresses": ["${netbox_addresses.vip.ip}"]}, {"netbox_addresses": OWN}, "keeps back nothing"),
        (POOL, {"netbox_ranges": {"lb": {"parent_prefix": NODES, "size": 9}}}, "no room for 9 addresses"),
    ],
)
def test_a_claim_in_a_prefix_that_its_pool_hands_out_needs_room(pool, sections, expected):
    assert expected in refusal(pools={"p": {"addresses": [NODES]} | pool}, **sections)


@pytest.mark.parametrize(
    ("parent", "pool", "expected"),
    [
        ("10.0.0.0/24", {"gateway": "first", "reserve_first": 9}, ["10.0.0.2-10.0.0.9"]),
        ("10.0.0.0/24", {"gateway": "last", "reserve_first": 2}, ["10.0.0.1-10.0.0.2"]),
        ("10.0.0.0/24", {"gateway": "10.0.0.5", "reserve_first": 6}, ["10.0.0.1-10.0.0.4", "10.0.0.6-10.0.0.6"]),
        ("10.0.0.0/24", {"excluded_addresses": ["10.0.0.250-10.0.0.255"]}, ["10.0.0.250-10.0.0.254"]),
        ("10.0.0.0/23", {"addresses": ["10.0.0.0/24"]}, ["10.0.1.0-10.0.1.255"]),
        ("fd00::/64", {"gateway": "first", "reserve_first": 9}, ["fd00::2-fd00::9"]),
    ],
)
def test_what_a_pool_keeps_back_is_never_its_gateway(parent, pool, expected):
    run = read(
        netbox_addresses={"vip": {"parent_prefix": parent}},
        pools={"p": {"addresses": [parent]} | pool},
        outputs={"family": ip_network(parent).version},
    )
    [node] = own_prefix.pools_of(run.wiring.nodes)
    [vip] = (claim for claim in run.claims if claim.name == "vip")
    layouts = own_prefix.covering(vip, {node: own_prefix.layout_of(run.context, node, lambda tree: tree)})
    assert [str(span) for span in own_prefix.kept_back(vip, layouts).iter_ipranges()] == expected


def test_a_claim_follows_the_pools_if_its_parent_may_be_theirs_and_they_do_not_need_it():
    claims = OWN | {"gw": OWN["vip"], "typed": {"parent_prefix": "10.100.3.0/24"}} | BASE["netbox_addresses"]
    assert waves(netbox_addresses=claims, pools={"p": POOL | {"gateway": "${netbox_addresses.gw.ip}"}}) == [
        ["netbox_addresses.api", "netbox_prefixes.nodes"],
        ["netbox_addresses.gw", "pools.p"],
        ["netbox_addresses.vip", "netbox_addresses.typed"],
    ]


TYPED_POOL = POOL | {"addresses": ["10.30.0.0/24"]}
IN_TYPED_POOL = {"parent_prefix": "10.30.0.0/24"}
PINNED = {"nodes": {"parent_prefix": "10.30.0.0/16", "prefix": "10.30.0.0/24"}}


@pytest.mark.parametrize(
    "sections",
    [
        {"pools": {"p": TYPED_POOL}},
        {"pools": {"p": TYPED_POOL | {"addresses": "10.30.0.0/23"}}},
        {"pools": {"p": POOL}, "netbox_prefixes": PINNED},
    ],
)
def test_a_claim_whose_parent_is_typed_in_follows_its_pool_and_needs_room_too(sections):
    assert waves(netbox_addresses={"vip": IN_TYPED_POOL}, **sections)[1:] == [["netbox_addresses.vip"]]
    assert "no room for 9 addresses" in refusal(netbox_ranges={"lb": IN_TYPED_POOL | {"size": 9}}, **sections)


@pytest.mark.parametrize(
    "sections",
    [
        {"pools": {"p": {"addresses": ["10.30.0.0/24"], "prefix": 24}}, "netbox_addresses": {"vip": IN_TYPED_POOL}},
        {"netbox_addresses": {"gateway": IN_TYPED_POOL | {"address": "10.30.0.1"}}},
        {"netbox_addresses": {"old": IN_TYPED_POOL | {"state": "absent"}}},
        {"netbox_prefixes": {"nodes": {"parent_prefix": "10.30.0.0/16", "prefix_length": 24}}},
    ],
)
def test_typed_in_items_stay_independent_without_reserve_first_or_a_value_to_choose(sections):
    assert wiring(**{"pools": {"p": TYPED_POOL}} | sections) is None


def chain_of(length, link):
    return {f"n{n}": link(f"n{n + 1}") for n in range(length)}


@pytest.mark.parametrize(
    ("sections", "expected"),
    [
        ({"outputs": chain_of(99, lambda name: f"${{outputs.{name}}}" * 2) | {"n99": API}}, "more than 1 MiB"),
        ({"outputs": chain_of(99, lambda name: [f"${{outputs.{name}}}"] * 9) | {"n99": API}}, "more than 1 MiB"),
        ({"outputs": chain_of(99, lambda name: [f"${{outputs.{name}}}"]) | {"n99": API}}, "nested more than 64"),
        ({"outputs": {"a": API * 5001}}, "more than 5,000 references"),
        ({"outputs": {"a": "$${" * 5001}}, "more than 5,000 references"),
        ({"outputs": chain_of(201, str)}, "the limit is 200"),
        (
            {
                "netbox_addresses": chain_of(
                    10, lambda name: OWN["vip"] | {"comments": f"${{netbox_addresses.{name}.ip}}"}
                )
                | {"n10": OWN["vip"]}
            },
            "more than 10 waves",
        ),
    ],
)
def test_references_have_limits(sections, expected):
    assert expected in refusal(**sections)


CREATED = (Change("record", None, {}),)


def options_after(outcome, *, check, **own):
    found = wiring(argocd=ARGOCD | own)
    nodes = {str(node): node for node in found.nodes}
    values = Values(found, check=check)
    values.learn(nodes["netbox_addresses.api"], outcome)
    return values.options(nodes["argocd"])


def test_a_preview_shows_what_only_the_real_run_learns_in_free_text_and_waits_for_it_elsewhere():
    predicted = Outcome.ready(ip="10.20.0.3", id=None, vrf=None).after(CREATED)
    texts = {"ip": API, "id": "#${netbox_addresses.api.id}", "vrf": "${netbox_addresses.api.vrf}"}
    options = options_after(predicted, check=True, annotations=texts, labels={"id": "${netbox_addresses.api.id}"})
    assert options["annotations"] == {"ip": "10.20.0.3", "id": f"#{UNKNOWN}", "vrf": None}
    assert options["labels"] == {"id": "known-after-apply"}
    with pytest.raises(Waiting, match="its shard will be known only after apply"):
        options_after(predicted, check=True, shard="${netbox_addresses.api.id}")


def test_a_claim_that_waits_only_to_release_its_earlier_value_passes_on_the_new_one():
    replaced = Outcome(Status.WAITING, Reason.IN_USE, values={"address": "10.20.0.3/32", "ip": "10.20.0.3"})
    assert options_after(replaced, check=False, labels={"ip": API})["labels"] == {"ip": "10.20.0.3"}


@pytest.mark.parametrize("status", [Status.FAILED, Status.WAITING, Status.ABSENT])
def test_only_a_ready_item_has_values(status):
    with pytest.raises(Waiting, match="keeps what it has, as netbox_addresses"):
        options_after(Outcome(status, Reason.CONFLICT, values={"ip": "10.20.0.3"}), check=False, labels={"ip": API})
