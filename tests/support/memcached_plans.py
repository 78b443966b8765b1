"""The situations and the runner of the memcached tables."""

from base64 import b64decode
from datetime import timedelta

from cryptography import x509

from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import dig
from ansible_collections.berth.infra.plugins.module_utils._memcached.api import SETS
from ansible_collections.berth.infra.plugins.module_utils._memcached.tls import pki
from tests.support.plan_tables import Scene

CA, BUNDLE = "Secret acme-memcached-ca", "Secret acme-memcached-trust"
SERVER, CLIENT = "Secret cert-a-svc", "Secret cert-a-mtls"
_YEAR = timedelta(days=365)


class SetScene(Scene):
    capability = SETS
    usual_task = {"name": "acme", "namespace": "acme", "backend": "native", "instances": {"a": {}}}  # noqa: RUF012

    def __init__(self):
        super().__init__()
        self.issuer_cas = {}

    def describe(self, write):
        """An update of a StatefulSet is a "roll" if it replaces the pods."""
        before, after = (dig(obj, "spec", "template") for obj in (write.before, write.after))
        return f"roll {write.name}" if write.verb == "update" and before != after else super().describe(write)

    def run_earlier(self, task):
        """An earlier run's pods have all come up, unless a later event says otherwise."""
        super().run_earlier(task)
        for name, obj in list(self.cluster.objects.items()):
            status = {"observedGeneration": obj["metadata"]["generation"]}
            if obj["kind"] == "StatefulSet":
                status |= dict.fromkeys(("replicas", "readyReplicas", "updatedReplicas"), obj["spec"]["replicas"])
                self.cluster.edit(name, {"status": status})
            elif obj["kind"] == "Memcached":
                self.cluster.edit(name, {"status": status | {"conditions": [{"type": "Ready", "status": "True"}]}})

    def certificates(self, name, key="tls.crt"):
        return x509.load_pem_x509_certificates(b64decode(self.fact(f"{name}: data {key}")))

    def signed(self, names, *, ca):
        """A Secret's data: a certificate for a year from an outside CA."""
        if ca not in self.issuer_cas:
            self.issuer_cas[ca] = pki.new_authority(self.now, 10 * _YEAR)
        pair = pki.issue(self.issuer_cas[ca], names, "server auth", self.now, _YEAR)
        return pki.encoded(pair.entries() | {"ca.crt": self.issuer_cas[ca].pem})

    @property
    def servers(self):
        return self.outcome.values["instances"]["a"]["servers"]

    @property
    def ports(self):
        return [port["port"] for port in self.fact("Service a: spec ports")]

    @property
    def server_names(self):
        names = self.certificates(SERVER)[0].extensions.get_extension_for_class(x509.SubjectAlternativeName)
        return names.value.get_values_for_type(x509.DNSName)

    @property
    def trusted_cas(self):
        """The bundle's CAs, oldest first. The one that signed the server's certificate is the "signer"."""
        issuer = self.certificates(SERVER)[0].issuer
        return ["signer" if ca.subject == issuer else "other" for ca in self.certificates(BUNDLE, "ca.crt")]

    @property
    def ca_keys(self):
        return sorted(key for key in self.fact(f"{CA}: data") if key.endswith(".key"))


def check(row):
    SetScene().check(row)


def instance(**options):
    """The task's option for a set whose one instance is "a"."""
    return {"instances": {"a": options}}


def not_installed(kind):
    return lambda scene: scene.cluster.missing_kinds.add(kind)


def pods_still_rolling(scene):
    scene.cluster.edit("StatefulSet a", {"status": {"updatedReplicas": 0}})


def own_certificate(name):
    """The user puts a new certificate into this Secret."""

    def event(scene):
        write = scene.cluster.edit if name in scene.cluster.objects else scene.cluster.put
        write(name, {"data": scene.signed(["cache.example.test"], ca="the user's")})

    return event


def cert_manager_issues(*, ca="first", names=None, issuer=None, gives_ca=True):
    """cert-manager serves every Certificate. The options make the Secrets differ from what was asked for."""

    def event(scene):
        for spec in [obj["spec"] for obj in scene.cluster.objects.values() if obj["kind"] == "Certificate"]:
            data = scene.signed(names or spec["dnsNames"], ca=ca) | ({} if gives_ca else {"ca.crt": None})
            issued_by = {"annotations": {"cert-manager.io/issuer-name": issuer or spec["issuerRef"]["name"]}}
            secret = {"metadata": spec["secretTemplate"], "data": data}
            scene.cluster.put(f"Secret {spec['secretName']}", secret, {"metadata": issued_by})

    return event
