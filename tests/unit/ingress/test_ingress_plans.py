"""What the ingress planner decides. The usual task routes acme.example.test:443 to api:6443, with the class nginx."""

from tests.support.ingress_plans import (
    GATEWAY,
    HOST,
    NGINX,
    TRAEFIK,
    balancer_reports,
    check,
    foreign_ingress,
    gateways_answer,
    owner,
    path,
    rule,
)
from tests.support.plan_tables import (
    ABSENT,
    ADOPT,
    CONTROLLED,
    FINALIZED,
    Row,
    deleted,
    edited,
    exists,
    ran,
    refuses,
    table,
)

CREATE, UPDATE, DELETE = (f"{verb} Ingress acme" for verb in ("create", "update", "delete"))
RULES, CLASS = "Ingress acme: spec rules", "Ingress acme: spec ingressClassName"
LABEL, ANNOTATION = "Ingress acme: metadata labels", "Ingress acme: metadata annotations"
NGINX_PASSES = f"{ANNOTATION} nginx.ingress.kubernetes.io/ssl-passthrough"
HAPROXY_PASSES = f"{ANNOTATION} haproxy.org/ssl-passthrough"
BACKEND = {"name": "api", "port": 6443}
WAIT = {"wait": True}
TWO_GATEWAYS = GATEWAY | {"parent_refs": [{"name": "edge"}, {"name": "inner"}]}
PORT_ERROR = {"ip": "192.0.2.1", "ports": [{"port": 443, "protocol": "TCP", "error": "NoCapacity"}]}

KINDS = {
    "no passthrough is a plain Ingress": Row(
        writes=[CREATE], then={RULES: [rule()], CLASS: "nginx", NGINX_PASSES: None, HAPROXY_PASSES: None}
    ),
    "nginx is an annotated Ingress": Row(task=NGINX, writes=[CREATE], then={NGINX_PASSES: "true"}),
    "haproxy is an annotated Ingress": Row(
        task={"passthrough": "haproxy"}, writes=[CREATE], then={HAPROXY_PASSES: "true"}
    ),
    "traefik is an IngressRouteTCP": Row(
        task=TRAEFIK | {"entry_points": ["websecure"]},
        writes=["create IngressRouteTCP acme"],
        then={
            "IngressRouteTCP acme: spec routes": [{"match": f"HostSNI(`{HOST}`)", "services": [BACKEND]}],
            "IngressRouteTCP acme: spec tls passthrough": True,
            "IngressRouteTCP acme: spec entryPoints": ["websecure"],
        },
    ),
    "traefik gets its class as field and annotation": Row(
        task=TRAEFIK | {"ingress_class_name": "edge"},
        writes=["create IngressRouteTCP acme"],
        then={
            "IngressRouteTCP acme: spec ingressClassName": "edge",
            "IngressRouteTCP acme: metadata annotations kubernetes.io/ingress.class": "edge",
        },
    ),
    "gateway is a TLSRoute": Row(
        task=GATEWAY | {"parent_refs": [{"name": "edge", "namespace": "infra", "section_name": "tls"}]},
        writes=["create TLSRoute acme"],
        then={
            "TLSRoute acme: spec parentRefs": [{"name": "edge", "namespace": "infra", "sectionName": "tls"}],
            "TLSRoute acme: spec hostnames": [HOST],
            "TLSRoute acme: spec rules": [{"backendRefs": [BACKEND]}],
        },
    ),
    "an Ingress in order needs nothing": Row(given=[ran(**NGINX)], task=NGINX),
    "an IngressRouteTCP in order needs nothing": Row(given=[ran(**TRAEFIK)], task=TRAEFIK),
    "a TLSRoute in order needs nothing": Row(given=[ran(**GATEWAY)], task=GATEWAY),
    "a class field that an old Traefik drops is not written again": Row(
        given=[ran(passthrough="traefik"), edited("IngressRouteTCP acme", {"spec": {"ingressClassName": None}})],
        task={"passthrough": "traefik"},
    ),
}


@table(KINDS)
def test_each_kind_of_route(row):
    check(row)


CHANGES = {
    "a new backend port is one update": Row(
        given=[ran()],
        task={"service": {"name": "api", "port": 7443}},
        writes=[UPDATE],
        then={RULES: [rule(HOST, path(port=7443))]},
    ),
    "the hostname's port reaches only the endpoint": Row(
        given=[ran()], task={"hostname": f"{HOST}:8443"}, then={"endpoint": f"https://{HOST}:8443"}
    ),
    "a dropped label goes and others' stay": Row(
        given=[ran(labels={"tier": "gold"}), edited("Ingress acme", {"metadata": {"labels": {"team": "a"}}})],
        writes=[UPDATE],
        then={f"{LABEL} tier": None, f"{LABEL} team": "a"},
    ),
    "others' tls and further paths are no drift": Row(
        given=[ran(), edited("Ingress acme", {"spec": {"tls": [{}], "rules": [rule(HOST, path(), path("/more"))]}})]
    ),
    "further paths outlive a repair of the first": Row(
        given=[ran(), edited("Ingress acme", {"spec": {"rules": [rule(HOST, path(port=1), path("/more"))]}})],
        writes=[UPDATE],
        then={RULES: [rule(HOST, path(), path("/more"))]},
    ),
    "a new owner replaces the one that Berth set": Row(
        given=[ran(**owner("old"))], task=owner("new"), writes=[UPDATE], then={"owners": ["new"]}
    ),
    "a dropped owner goes": Row(given=[ran(**owner("old"))], writes=[UPDATE], then={"owners": []}),
    "someone else's owner reference stays": Row(
        given=[ran(), edited("Ingress acme", CONTROLLED)], then={"owners": ["o"]}
    ),
    "nginx to haproxy swaps the annotation": Row(
        given=[ran(**NGINX)],
        task={"passthrough": "haproxy"},
        writes=[UPDATE],
        then={NGINX_PASSES: None, HAPROXY_PASSES: "true"},
    ),
    "a new kind stands before the old one goes": Row(
        given=[ran()], task=TRAEFIK, writes=["create IngressRouteTCP acme", DELETE]
    ),
    "from a TLSRoute back to an Ingress": Row(given=[ran(**GATEWAY)], writes=[CREATE, "delete TLSRoute acme"]),
    "a refused new kind leaves the old one": Row(
        given=[ran(), refuses("create TLSRoute acme")], task=GATEWAY, outcome="failed: Forbidden"
    ),
    "someone else's namesake of another kind stays": Row(
        given=[foreign_ingress()], task=GATEWAY | ADOPT, writes=["create TLSRoute acme"]
    ),
}


@table(CHANGES)
def test_a_change_of_route_or_kind(row):
    check(row)


ADOPTION = {
    "an unmarked Ingress is refused": Row(given=[foreign_ingress()], outcome="failed: NotOwned"),
    "another tenant's is refused": Row(
        given=[ran(part_of="globex")], task={"part_of": "acme"}, outcome="failed: NotOwned"
    ),
    "adopt marks it": Row(
        given=[foreign_ingress()], task=ADOPT, writes=[UPDATE], then={f"{LABEL} berth.infra/component": "ingress"}
    ),
    "it keeps its class if the task has none": Row(
        given=[foreign_ingress()], task=ADOPT | {"ingress_class_name": None}, writes=[UPDATE], then={CLASS: "nginx"}
    ),
    "replaced fields and dropped hosts are named": Row(
        given=[foreign_ingress(rules=[rule(), rule("shop.example.test")])],
        task=ADOPT,
        writes=[UPDATE],
        warns=["spec.rules", "no longer routes shop.example.test"],
        then={RULES: [rule()]},
    ),
    "another controller's is never taken": Row(
        given=[foreign_ingress(CONTROLLED)], task=ADOPT, outcome="failed: NotOwned"
    ),
    "one that the owner controls needs no adopt": Row(
        given=[foreign_ingress(CONTROLLED)], task=owner("o"), writes=[UPDATE]
    ),
}


@table(ADOPTION)
def test_adoption(row):
    check(row)


REMOVAL = {
    "nothing is there": Row(task=ABSENT, outcome="absent"),
    "ours is deleted": Row(given=[ran()], task=ABSENT, writes=[DELETE], outcome="absent"),
    "ours is found under any kind": Row(
        given=[ran(**GATEWAY)], task=ABSENT, writes=["delete TLSRoute acme"], outcome="absent"
    ),
    "an unmarked one stays even with adopt": Row(given=[foreign_ingress()], task=ABSENT | ADOPT, outcome="absent"),
    "another tenant's stays": Row(given=[ran(part_of="globex")], task=ABSENT | {"part_of": "acme"}, outcome="absent"),
    "a finalizer makes it wait": Row(
        given=[ran(), edited("Ingress acme", FINALIZED)], task=ABSENT, writes=[DELETE], outcome="waiting: Terminating"
    ),
    "it is not deleted twice": Row(
        given=[ran(), edited("Ingress acme", FINALIZED), deleted("Ingress acme")],
        task=ABSENT,
        outcome="waiting: Terminating",
    ),
    "a new route waits for the old one to go": Row(
        given=[ran(), edited("Ingress acme", FINALIZED), deleted("Ingress acme")], outcome="waiting: Terminating"
    ),
}


@table(REMOVAL)
def test_removal(row):
    check(row)


STATUS = {
    "without wait no address is needed": Row(given=[ran()], then={"addresses": []}),
    "wait needs an address": Row(given=[ran()], task=WAIT, outcome="waiting: NoAddress"),
    "an IP is an address": Row(
        given=[ran(), balancer_reports({"ip": "192.0.2.1"})], task=WAIT, then={"addresses": ["192.0.2.1"]}
    ),
    "a host name is an address": Row(
        given=[ran(), balancer_reports({"hostname": "lb.test"})], task=WAIT, then={"addresses": ["lb.test"]}
    ),
    "a port error holds up wait": Row(
        given=[ran(), balancer_reports(PORT_ERROR)], task=WAIT, outcome="waiting: LoadBalancerError"
    ),
    "a port error is a warning without wait": Row(given=[ran(), balancer_reports(PORT_ERROR)], warns=["NoCapacity"]),
    "an IngressRouteTCP has nothing to wait for": Row(given=[ran(**TRAEFIK)], task=TRAEFIK | WAIT),
    "one parent of two is not enough": Row(
        given=[ran(**TWO_GATEWAYS), gateways_answer(edge=True)],
        task=TWO_GATEWAYS | WAIT,
        outcome="waiting: NotAccepted",
    ),
    "every parent accepts": Row(
        given=[ran(**TWO_GATEWAYS), gateways_answer(edge=True, inner=True)], task=TWO_GATEWAYS | WAIT
    ),
    "a refusal is a warning without wait": Row(
        given=[ran(**GATEWAY), gateways_answer(edge=False)], task=GATEWAY, warns=["refuses"]
    ),
    "a Gateway's address without a value": Row(
        given=[ran(**GATEWAY), exists("Gateway edge", {"status": {"addresses": [{}]}})],
        task=GATEWAY,
        outcome="failed: Malformed",
    ),
}


@table(STATUS)
def test_status(row):
    check(row)


WARNINGS = {
    "the class is dropped": Row(
        given=[ran()], task={"ingress_class_name": None}, writes=[UPDATE], warns=["has no class"], then={CLASS: None}
    ),
    "the endpoint falls back on the Service's port": Row(
        given=[ran()], task={"hostname": HOST}, warns=["the Service's port"], then={"endpoint": f"https://{HOST}:6443"}
    ),
    "none if that port is 443": Row(task={"hostname": HOST, "service": {"name": "api", "port": 443}}, writes=[CREATE]),
    "none if a parent listens on that port": Row(
        task=GATEWAY | {"hostname": HOST, "parent_refs": [{"name": "edge", "port": 6443}]},
        writes=["create TLSRoute acme"],
    ),
    "the host changes": Row(given=[ran(hostname="old.test:443")], writes=[UPDATE], warns=[f"from old.test to {HOST}"]),
    "the host changes with the kind": Row(
        given=[ran(**TRAEFIK, hostname="old.test:443")],
        writes=[CREATE, "delete IngressRouteTCP acme"],
        warns=[f"from old.test to {HOST}"],
    ),
    "a classless IngressRouteTCP gets a class": Row(
        given=[ran(**TRAEFIK)],
        task=TRAEFIK | {"ingress_class_name": "edge"},
        writes=["update IngressRouteTCP acme"],
        warns=["gets the class edge"],
    ),
    "none if that class is traefik": Row(
        given=[ran(**TRAEFIK)], task=TRAEFIK | {"ingress_class_name": "traefik"}, writes=["update IngressRouteTCP acme"]
    ),
}


@table(WARNINGS)
def test_warnings(row):
    check(row)
