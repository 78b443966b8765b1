"""Run memcached sets in tests, and read what they made with code that is not Berth's."""

import base64
import ssl
import tempfile
from contextlib import contextmanager
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature

from ansible_collections.berth.infra.plugins.module_utils._core import clock
from ansible_collections.berth.infra.plugins.module_utils._core.kube.connection import KUBE_OPTIONS
from ansible_collections.berth.infra.plugins.module_utils._core.kube.definitions import definition
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET, Kind
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import COMMON_OPTIONS, Context, Mode
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from ansible_collections.berth.infra.plugins.module_utils._memcached import kinds
from ansible_collections.berth.infra.plugins.module_utils._memcached.tls import pki
from ansible_collections.berth.infra.plugins.modules import memcached_info, memcached_set
from tests.support.installed import install_definitions

REQUEST = Kind("cert-manager.io", "v1", "certificaterequests", "CertificateRequest")
CERT_MANAGER = (kinds.CERTIFICATE, kinds.ISSUER, kinds.CLUSTER_ISSUER, REQUEST)
OPENSTACK = (kinds.MEMCACHED, kinds.TOPOLOGY, kinds.CONTROL_PLANE, kinds.VERSION)
READY = {"type": "Ready", "status": "True", "reason": "Ready", "lastTransitionTime": "2024-01-01T00:00:00Z"}


@contextmanager
def cluster_with_kinds(lab, upstream=None):
    """A scratch cluster with the operators' kinds and none of the operators."""
    with lab.scratch_cluster(controllers=False) as cluster:
        install_definitions(cluster, [definition(kind) for kind in (*CERT_MANAGER, *OPENSTACK)])
        if upstream:
            cluster.install_crds([upstream / name for name in ("cert-manager", "infra-operator", "openstack-operator")])
        yield cluster


def context_for(kubeconfig, check=False, **params):
    return Context(validate(COMMON_OPTIONS | KUBE_OPTIONS, {"kubeconfig": kubeconfig, **params}), Mode(check=check))


def decoded(secret):
    return {key: base64.b64decode(value) for key, value in secret["data"].items()}


def is_trusted(pem, bundle):
    for authority in x509.load_pem_x509_certificates(bundle):
        try:
            x509.load_pem_x509_certificate(pem).verify_directly_issued_by(authority)
        except (ValueError, InvalidSignature):
            continue
        return True
    return False


def outside_certificate(hosts, lifetime, usage="server auth"):
    """A Secret's entries, from a CA that no set knows."""
    authority = pki.new_authority(clock.now(), lifetime)
    return pki.issue(authority, hosts, usage, clock.now(), lifetime).entries() | {"ca.crt": authority.pem}


class Place:
    """One namespace of one cluster, and the set `acme` in it."""

    def __init__(self, cluster, namespace, kubeconfig=None, **defaults):
        self.cluster, self.namespace, self.defaults = cluster, namespace, defaults
        self.kubeconfig = kubeconfig or cluster.config()
        cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})

    def run(self, check=False, **options):
        args = {"kubeconfig": self.kubeconfig, "name": "acme", "namespace": self.namespace} | self.defaults | options
        return memcached_set.MODULE.execute(args, Mode(check=check, diff=True))

    def info(self, **options):
        return memcached_info.MODULE.execute({"kubeconfig": self.kubeconfig, "namespace": self.namespace} | options)

    def path(self, kind, name):
        return kind.ref(self.namespace, name).path

    def get(self, kind, name):
        return self.cluster.get(self.path(kind, name))

    def names(self, kind):
        return sorted(obj["metadata"]["name"] for obj in self.cluster.items(kind.path(self.namespace)))

    def create(self, kind, name, metadata=None, **body):
        head = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": name, **(metadata or {})}}
        return self.cluster.post(kind.path(self.namespace), head | body)

    def patch(self, kind, name, **body):
        return self.cluster.patch(self.path(kind, name), body)

    def set_status(self, kind, name, **status):
        """Do as the kind's controller would, having seen the present generation."""
        status = {"observedGeneration": self.get(kind, name)["metadata"]["generation"]} | status
        return self.cluster.patch(f"{self.path(kind, name)}/status", {"status": status})

    def secret(self, name):
        return decoded(self.get(SECRET, name))

    def put_secret(self, name, entries, metadata=None):
        if self.get(SECRET, name):
            return self.patch(SECRET, name, data=pki.encoded(entries), metadata=metadata or {})
        return self.create(SECRET, name, metadata, data=pki.encoded(entries))

    def certificate(self, secret):
        return x509.load_pem_x509_certificate(self.secret(secret)["tls.crt"])

    def issue(self, name, lifetime):
        """Stand in for cert-manager, which tests/peers runs for real."""
        spec = self.get(kinds.CERTIFICATE, name)["spec"]
        self.put_secret(spec["secretName"], outside_certificate(spec["dnsNames"], lifetime), spec["secretTemplate"])

    def server_names(self, name):
        return [f"{head}{name}.{self.namespace}.svc{tail}" for head in ("*.", "") for tail in ("", ".cluster.local")]

    def pod_template(self, name):
        return self.get(kinds.STATEFUL_SET, name)["spec"]["template"]

    @contextmanager
    def writing_nothing(self):
        mark = self.cluster.mark()
        yield
        assert self.cluster.writes(namespace=self.namespace, since=mark) == []


def tls_context(protocol, trusted, pair=None):
    context = ssl.SSLContext(protocol)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    context.load_verify_locations(cadata=trusted.decode())
    if pair:
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "pair.pem")).write_bytes(pair["tls.crt"] + pair["tls.key"])
            context.load_cert_chain(file)
    return context
