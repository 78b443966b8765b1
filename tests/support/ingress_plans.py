"""The situations and the runner of the ingress tables."""

from ansible_collections.berth.infra.plugins.module_utils._ingress.api import INGRESSES
from tests.support.plan_tables import Scene, edited, exists

HOST = "acme.example.test"
NGINX = {"passthrough": "nginx"}
TRAEFIK = {"passthrough": "traefik", "ingress_class_name": None}
GATEWAY = {"passthrough": "gateway", "parent_refs": [{"name": "edge"}]}


class _Ingress(Scene):
    capability = INGRESSES
    usual_task = {  # noqa: RUF012
        "name": "acme",
        "namespace": "acme",
        "hostname": f"{HOST}:443",
        "service": {"name": "api", "port": 6443},
        "ingress_class_name": "nginx",
    }

    @property
    def owners(self):
        references = self.fact("Ingress acme: metadata ownerReferences") or ()
        return [reference["name"] for reference in references]


def check(row):
    _Ingress().check(row)


def path(prefix="/", service="api", port=6443):
    return {"path": prefix, "pathType": "Prefix", "backend": {"service": {"name": service, "port": {"number": port}}}}


def rule(host=HOST, *paths):
    return {"host": host, "http": {"paths": list(paths) or [path()]}}


def foreign_ingress(*parts, rules=None):
    """An Ingress that Berth did not make. Unless told otherwise, it routes what the task asks for."""
    return exists("Ingress acme", {"spec": {"ingressClassName": "nginx", "rules": rules or [rule()]}}, *parts)


def balancer_reports(*entries):
    return edited("Ingress acme", {"status": {"loadBalancer": {"ingress": list(entries)}}})


def gateways_answer(**accepted):
    """Each Gateway's word on the TLSRoute, by the Gateway's name."""
    parents = [
        {"parentRef": {"name": name}, "conditions": [{"type": "Accepted", "status": str(answer)}]}
        for name, answer in accepted.items()
    ]
    return edited("TLSRoute acme", {"status": {"parents": parents}})


def owner(name):
    """The task's option for an owner whose UID is its name."""
    return {"owner": {"api_version": "v1", "kind": "Other", "name": name, "uid": name}}
