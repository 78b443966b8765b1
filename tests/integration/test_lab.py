"""Other tests lean on the lab to prove things, so it is tested too."""

import json
import os
import signal
import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network
from itertools import combinations

import pytest
import requests

from tests.lab import ApiError, Lab, LabError, networks
from tests.lab.common import CHECKOUT
from tests.lab.images import MEMCACHED
from tests.lab.processes import Server, identity, listening
from tests.support import eventually
from tests.support.playbook import run_playbook, start_playbook
from tests.support.proxy import Proxy


def call(method, url, token, verify=True, agent="berth.infra", **options):
    headers = {"Authorization": f"Bearer {token}", "User-Agent": agent}
    return requests.request(method, url, headers=headers, verify=verify, timeout=120, **options)


def manifest(version, kind, name, namespace=None, **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, **fields}


def whoami(cluster, *args):
    try:
        return cluster.kubectl(*args, "auth", "whoami", "--output=jsonpath={.status.userInfo.username}")
    except LabError:
        return None


def through(port, host):
    return f"--server=https://127.0.0.1:{port}", f"--tls-server-name={host}"


def command(*args, **env):
    argv = [sys.executable, "-m", "tests.lab", *args]
    return subprocess.run(argv, cwd=CHECKOUT, env=os.environ | env, capture_output=True, text=True, check=False)


def test_clusters_trust_neither_each_others_tokens_nor_certificates(lab):
    a, b = lab.tenants["a"], lab.tenants["b"]
    assert call("GET", f"{a.server}/api", a.token, a.ca_file).status_code == 200
    assert call("GET", f"{a.server}/api", b.token, a.ca_file).status_code == 401
    with pytest.raises(requests.exceptions.SSLError):
        call("GET", f"{a.server}/api", a.token, b.ca_file)


def test_only_a_cluster_with_the_token_controller_fills_token_secrets(lab, unique):
    secret = manifest("v1", "Secret", unique, "default", type="kubernetes.io/service-account-token")
    secret["metadata"]["annotations"] = {"kubernetes.io/service-account.name": unique}
    account = manifest("v1", "ServiceAccount", unique, "default")
    a, b = lab.tenants["a"], lab.tenants["b"]
    for cluster in (b, a):
        cluster.apply(account)
        cluster.apply(secret)
    eventually(lambda: a.get(a.path(secret)).get("data", {}).get("token"))
    assert "data" not in b.get(b.path(secret))
    for cluster in (a, b):
        cluster.delete(cluster.path(secret))
        cluster.delete(cluster.path(account))


def test_garbage_is_collected(management, namespace):
    owner = management.apply(manifest("v1", "ConfigMap", "owner", namespace))
    child = manifest("v1", "ConfigMap", "child", namespace)
    child["metadata"]["ownerReferences"] = [
        {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]}
    ]
    management.apply(child)
    management.delete(management.path(owner))
    eventually(lambda: management.get(management.path(child)) is None)


def test_the_audit_log_shows_berths_requests_only(management, namespace, unique):
    url = f"{management.server}/api/v1/namespaces/{namespace}/configmaps"
    login = management.token, management.ca_file
    call("POST", url, *login, json={"metadata": {"name": unique}})
    call("POST", url, *login, agent="kubectl", json={"metadata": {"name": "other"}})
    mark = management.mark()
    call("GET", url, *login)
    assert [(write.verb, write.name, write.status) for write in management.writes(unique)] == [("create", unique, 201)]
    assert [read.verb for read in management.requests(namespace=namespace, since=mark)] == ["list"]
    assert management.writes(namespace=namespace, since=mark) == []


def test_a_cluster_account_has_only_its_rules(management, unique):
    config = management.account(unique, [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}])
    login = config["users"][0]["user"]["token"], management.ca_file
    assert call("GET", f"{management.server}/api/v1/configmaps?limit=1", *login).status_code == 200
    assert call("GET", f"{management.server}/api/v1/secrets?limit=1", *login).status_code == 403


def test_traefik_passes_a_client_certificate_through(lab, management, namespace, tmp_path):
    tenant, host = lab.tenants["a"], f"{namespace}.k8s.example.test"
    service = {"type": "ExternalName", "externalName": "localhost", "ports": [{"port": tenant.port}]}
    backend = {"service": {"name": "api", "port": {"number": tenant.port}}}
    rule = {"host": host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}
    spec = {"ingressClassName": "nginx", "rules": [rule]}
    ingress = manifest("networking.k8s.io/v1", "Ingress", "api", namespace, spec=spec)
    ingress["metadata"]["annotations"] = {"nginx.ingress.kubernetes.io/ssl-passthrough": "true"}
    management.apply(manifest("v1", "Service", "api", namespace, spec=service))
    management.apply(ingress)
    (config := tmp_path / "config").write_text(json.dumps(tenant.config(cert=True)))
    login = (f"--kubeconfig={config}", *through(lab.traefik_port, host))
    assert eventually(lambda: whoami(tenant, *login)) == "admin-certificate"


def test_a_scratch_cluster_takes_definitions_and_a_traefik_of_its_own(lab, upstream_crds, unique):
    tenant, host = lab.tenants["b"], f"{unique}.k8s.example.test"
    service = {"type": "ExternalName", "externalName": "localhost", "ports": [{"port": tenant.port}]}
    routes = [{"match": f"HostSNI(`{host}`)", "services": [{"name": "api", "port": tenant.port}]}]
    spec = {"routes": routes, "tls": {"passthrough": True}}
    route = manifest("traefik.io/v1alpha1", "IngressRouteTCP", "api", unique, spec=spec)
    route["metadata"]["finalizers"] = ["example.test/never-removed"]
    with lab.scratch_cluster() as cluster:
        cluster.install_crds([upstream_crds / "traefik"])
        cluster.install_crds(upstream_crds / "traefik")
        cluster.apply(manifest("v1", "Namespace", unique))
        cluster.apply(manifest("v1", "Service", "api", unique, spec=service))
        cluster.apply(route)
        assert lab.management.get(f"/api/v1/namespaces/{unique}") is None
        with lab.traefik(cluster, providers=["crd", "nginx"]) as port:
            assert eventually(lambda: whoami(tenant, *through(port, host))) == "admin"
        cluster.remove_namespace(unique)
        eventually(lambda: cluster.get(f"/api/v1/namespaces/{unique}") is None)
    assert eventually(lambda: not listening(cluster.port) and not listening(port))


def test_a_thousand_doors_lead_to_one_cluster(lab):
    tenant = lab.tenants["b"]
    with lab.doors(tenant, 1000) as urls:
        assert len(set(urls)) == 1000
        assert {call("GET", f"{url}/api", tenant.token, tenant.ca_file).status_code for url in urls[::111]} == {200}


def test_netbox_takes_both_tokens_and_logs_requests(netbox, network, unique):
    url = f"{netbox.url}/api/ipam/prefixes/"
    wanted = [network(24), network(17), network(64)]
    made = call("POST", url, netbox.token, json=[{"prefix": prefix, "description": unique} for prefix in wanted])
    assert made.status_code == 201
    assert [write.status for write in netbox.writes(unique)] == [201]
    assert {found["prefix"] for found in netbox.items("ipam/prefixes/", description=unique, limit=2)} == set(wanted)
    assert requests.get(f"{url}?limit=1", headers={"Authorization": f"Token {netbox.token_v1}"}, timeout=120).ok
    netbox.delete("ipam/prefixes/", [{"id": found["id"]} for found in made.json()])
    assert netbox.get(made.json()[0]["url"]) is None
    with pytest.raises(ApiError, match="prefix"):
        netbox.post("ipam/prefixes/", {"prefix": "nonsense"})


def test_a_netbox_account_has_only_its_permissions(netbox, unique):
    token = netbox.account(unique, {"ipam.prefix": ["view"]})
    assert call("GET", f"{netbox.url}/api/ipam/prefixes/?limit=1", token).status_code == 200
    assert call("GET", f"{netbox.url}/api/ipam/ip-addresses/?limit=1", token).status_code == 403


def test_networks_never_overlap(tmp_path):
    ledger = tmp_path / "networks.json"
    with ThreadPoolExecutor(8) as pool:
        given = list(pool.map(lambda length: networks.allocate(ledger, length, 4), [30, 12, 24, 18, 32] * 8))
    assert not any(a.overlaps(b) for a, b in combinations(map(ip_network, given), 2))
    with pytest.raises(LabError, match="no /3 is left"):
        networks.allocate(ledger, 3, 4)


@pytest.mark.parametrize(
    ("how", "seen", "made"), [("cut", None, False), ("lose", None, True), (409, 409, False), (429, 429, False)]
)
def test_the_proxy_breaks_the_chosen_request(management, namespace, how, seen, made):
    path = f"/api/v1/namespaces/{namespace}/configmaps"
    with Proxy(management) as proxy:
        proxy.fail(2, how, when=lambda request: request.is_write)
        statuses = []
        for name in ("first", "second", "third"):
            call("GET", proxy.url + path, management.token)
            try:
                response = call("POST", proxy.url + path, management.token, json={"metadata": {"name": name}})
                statuses.append(response.status_code)
            except requests.ConnectionError:
                statuses.append(None)
    assert statuses == [201, seen, 201]
    assert [write.fault for write in proxy.writes] == [None, how, None]
    assert (management.get(f"{path}/second") is not None) == made


def test_the_proxy_streams_watches_and_runs_hooks(management, namespace):
    def race(request):
        management.apply(manifest("v1", "ConfigMap", "racer", namespace))

    with Proxy(management, after=race) as proxy:
        url = f"{proxy.url}/api/v1/namespaces/{namespace}/configmaps?watch=true"
        with call("GET", url, management.token, stream=True) as watch:
            assert json.loads(next(watch.iter_lines()))["object"]["metadata"]["name"] == "racer"


def test_the_proxy_keeps_netboxs_links_and_reports_a_broken_hook(netbox):
    proxy = Proxy(netbox, before=lambda request: 1 / 0)
    assert call("GET", f"{proxy.url}/api/", netbox.token).json()["ipam"] == f"{proxy.url}/api/ipam/"
    with pytest.raises(ZeroDivisionError):
        proxy.close()


def test_a_playbook_sees_the_lab_and_not_the_users_settings(lab, monkeypatch):
    monkeypatch.setenv("K8S_AUTH_CONTEXT", "production")
    checks = ["lookup('env', 'K8S_AUTH_CONTEXT') == ''", "lookup('env', 'NETBOX_URL') == expected"]
    tasks = [{"ansible.builtin.assert": {"that": [*checks, "inventory_hostname == 'good'"]}}]
    inventory = {"all": {"hosts": {"good": None, "bad": None}}}
    run = run_playbook(lab, tasks, inventory=inventory, extra_vars={"expected": lab.netbox.url})
    assert run.rc == 2, run.output
    assert {host: counts["failed"] for host, counts in run.recap.items()} == {"good": 0, "bad": 1}


def test_killing_a_playbook_ends_its_workers(lab, tmp_path):
    mark = tmp_path / "pid"
    with start_playbook(lab, [{"ansible.builtin.shell": f"echo $$ > {mark}; sleep 600"}]) as running:
        pid = int(eventually(lambda: mark.exists() and mark.read_text()))
        assert running.kill().rc == -signal.SIGKILL
    eventually(lambda: identity(pid) is None)


def test_env_replaces_the_users_settings(lab):
    own = {"NETBOX_API": "mine", "K8S_AUTH_CONTEXT": "mine", "KUBECONFIG": "mine"}
    script = (
        command("env", **own).stdout + 'echo "$NETBOX_API$K8S_AUTH_CONTEXT$NETBOX_URL"; kubectl get ns/default -oname'
    )
    shown = subprocess.run(["sh", "-c", script], env=os.environ | own, capture_output=True, text=True, check=True)
    assert shown.stdout.split() == [lab.netbox.url, "namespace/default"]


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "netbox").mkdir()
    assert "holds other files" in command("up", BERTH_LAB_HOME=str(tmp_path)).stderr
    command("down", BERTH_LAB_HOME=str(tmp_path))
    assert (tmp_path / "netbox").exists()


def test_up_survives_concurrent_callers_and_killed_servers(tmp_path):
    lab = Lab(tmp_path)
    try:
        with ThreadPoolExecutor() as pool:
            first, second = pool.map(lambda _: Lab.up(netbox=False, home=tmp_path), range(2))
        assert first.management.token == second.management.token
        kept = first.management.apply(manifest("v1", "ConfigMap", "kept", "default"))
        Server(first.management.folder, "kube-apiserver").stop()
        assert command("status", BERTH_LAB_HOME=str(tmp_path)).returncode == 1
        assert Lab.up(netbox=False, home=tmp_path).management.get(first.management.path(kept))
        for server in lab.servers("kubernetes"):
            server.stop()
        assert Lab.up(netbox=False, home=tmp_path).management.get(first.management.path(kept)) is None
    finally:
        lab.down()
    assert not listening(first.management.port)
    assert not (tmp_path / "kubernetes").exists()


def test_the_node_runs_memcached_with_tls(node, unique):
    keys = {name: (node.folder / name).read_text() for name in ("server.crt", "server.key")}
    node.apply(manifest("v1", "Secret", unique, "default", stringData=keys))
    container = {
        "name": "memcached",
        "image": MEMCACHED,
        "args": ["-Z", "-o", "ssl_chain_cert=/tls/server.crt,ssl_key=/tls/server.key"],
        "readinessProbe": {"tcpSocket": {"port": 11211}, "periodSeconds": 1},
        "resources": {"limits": {"memory": "128Mi", "cpu": "100m"}},
        "securityContext": {"readOnlyRootFilesystem": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "volumeMounts": [{"name": "tls", "mountPath": "/tls"}],
    }
    spec = {"containers": [container], "volumes": [{"name": "tls", "secret": {"secretName": unique}}]}
    path = node.path(node.apply(manifest("v1", "Pod", unique, "default", spec=spec)))
    node.kubectl("wait", "--for=condition=Ready", "--timeout=240s", f"pod/{unique}")
    address = node.get(path)["status"]["podIP"]
    tls = ssl.create_default_context(cadata=node.ca_pem)
    with node.forward(address, 11211) as port:
        for plain in (node.connect(address, 11211), socket.create_connection(("127.0.0.1", port), 30)):
            with tls.wrap_socket(plain, server_hostname="localhost") as connection:
                connection.sendall(b"set key 0 0 2\r\nhi\r\n")
                assert connection.recv(100) == b"STORED\r\n"
    assert node.kubectl("exec", unique, "--", "sh", "-c", "id -u").strip() == "11211"
    node.kubectl("delete", f"pod/{unique}")


def test_programs_run_in_the_nodes_network(lab, node):
    assert "node/node" in node.run([lab.bin("kubectl"), "get", "nodes", "--output=name"])
    with node.start([sys.executable, "-m", "http.server", "--bind", node.address, "8000"]) as server:
        server.wait_until(lambda: node.accepts(node.address, 8000))
    assert eventually(lambda: not node.accepts(node.address, 8000))
    with node.traefik(["nginx"]) as port:
        assert requests.get(f"http://127.0.0.1:{port}", timeout=120).status_code == 404
