"""Of the Secrets that are not Berth's, only those that are named are downloaded."""

import json
from datetime import timedelta

from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET
from tests.support.fleet import serve
from tests.support.memcached import Place, outside_certificate
from tests.support.proxy import Proxy

OTHERS = "c29tZW9uZSBlbHNlJ3M="


def downloaded(proxy):
    return "".join(
        json.dumps(request.response, default=str) for request in proxy.requests if "/secrets" in request.path
    )


def test_a_fleets_kubeconfigs_are_read_by_name(fleet):
    names = [fleet.add(f"t{number}") for number in range(5)]
    Place(fleet.management, names[0]).create(SECRET, "unrelated", data={"key": OTHERS})
    hosts = {name: {"tenant_argocd": fleet.hosts[name]["tenant_argocd"]} for name in names}
    with Proxy(fleet.management) as proxy:
        results = serve(hosts, fleet.connection(kubeconfig=proxy.kubeconfig), check=True)
    assert {result["status"] for result in results.values()} == {"ready"}
    assert f"{names[4]}-kubeconfig" in downloaded(proxy) and OTHERS not in downloaded(proxy)


def test_the_own_certificates_of_caches_are_read_by_name(management, namespace):
    place = Place(management, namespace, backend="native")
    place.create(SECRET, "unrelated", data={"key": OTHERS})
    for number in range(5):
        place.put_secret(f"own-{number}", outside_certificate(["cache.example.test"], timedelta(days=9)))
    with Proxy(management) as proxy:
        instances = {f"i{number}": {"server_secret": f"own-{number}"} for number in range(5)}
        assert place.run(kubeconfig=proxy.kubeconfig, instances=instances)["reason"] == "NoPodStarted"
    assert "tls.crt" in downloaded(proxy) and OTHERS not in downloaded(proxy)
