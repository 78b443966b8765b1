"""What a set decides about its certificates. Time starts on 2030-01-01; the native instance "a" has TLS."""

from tests.support.memcached_plans import (
    BUNDLE,
    CA,
    CLIENT,
    SERVER,
    cert_manager_issues,
    check,
    instance,
    not_installed,
    own_certificate,
    pods_still_rolling,
)
from tests.support.plan_tables import ABSENT, Row, deleted, edited, exists, later, ran, table


def tls(**options):
    """Certificates last 90 days, and the built-in CA 900."""
    return {"tls": {"duration": "90d", "ca_duration": "900d"} | options}


def updated(*names):
    return [f"update {name}" for name in names]


TLS = tls()
MUTUAL = instance(verify_mode="Require")
NEW, ROLLING = "waiting: NoPodStarted", "waiting: PodsStarting"
ROLL = "roll StatefulSet a"
WORKLOAD = ["create Service a", "create StatefulSet a", "create PodDisruptionBudget a"]
REISSUED = [f"update {SERVER}", ROLL]
NAMES = ["*.a.acme.svc", "*.a.acme.svc.cluster.local", "a.acme.svc", "a.acme.svc.cluster.local"]
OWN = instance(server_secret="mine")

ISSUE_AND_RENEWAL = {
    "the CA comes first and the pods last": Row(
        task=TLS,
        writes=[f"create {CA}", f"create {BUNDLE}", f"create {SERVER}", *WORKLOAD],
        outcome=NEW,
        then={"server names": NAMES, "trusted cas": ["signer"], "certificates_expire_at": "2030-04-01T00:00:00Z"},
    ),
    "a verify mode adds a client certificate": Row(
        given=[ran(**TLS)], task=TLS | MUTUAL, writes=[f"create {CLIENT}", ROLL], outcome=ROLLING
    ),
    "which goes with it": Row(
        given=[ran(**TLS, **MUTUAL)], task=TLS, writes=[ROLL, f"delete {CLIENT}"], outcome=ROLLING
    ),
    "kept while more than a third of its life is left": Row(given=[ran(**TLS), later(days=59)], task=TLS),
    "renewed after that": Row(given=[ran(**TLS), later(days=61)], task=TLS, writes=REISSUED, outcome=ROLLING),
    "kept outside renew_before": Row(given=[ran(**TLS), later(days=79)], task=tls(renew_before="10d")),
    "renewed inside renew_before": Row(
        given=[ran(**TLS), later(days=81)], task=tls(renew_before="10d"), writes=REISSUED, outcome=ROLLING
    ),
    "renewed for new names": Row(
        given=[ran(**TLS)], task=tls(cluster_domain="k8s.test"), writes=REISSUED, outcome=ROLLING
    ),
    "renewed for a shorter duration": Row(
        given=[ran(**TLS)], task=tls(duration="30d"), writes=REISSUED, outcome=ROLLING
    ),
    "kept for a longer duration": Row(given=[ran(**TLS)], task=tls(duration="120d")),
    "never outlives the CA": Row(
        given=[ran(**tls(ca_duration="31d")), later(days=5)],
        task=tls(ca_duration="31d"),
        then={"certificates_expire_at": "2030-02-01T00:00:00Z"},
    ),
    "a new client certificate rolls no pod": Row(
        given=[ran(**TLS, **MUTUAL), deleted(CLIENT)], task=TLS | MUTUAL, writes=[f"create {CLIENT}"]
    ),
    "a damaged key is replaced": Row(
        given=[ran(**TLS), edited(SERVER, {"data": {"tls.key": "AAAA"}})], task=TLS, writes=REISSUED, outcome=ROLLING
    ),
    "another CA's certificate is replaced": Row(
        given=[ran(**TLS), own_certificate(SERVER)], task=TLS, writes=REISSUED, outcome=ROLLING, warns=["server_secret"]
    ),
    "a damaged CA changes nothing": Row(
        given=[ran(**TLS), edited(CA, {"data": {"tls.crt": "AAAA"}})], task=TLS, outcome="failed: UnusableCA"
    ),
    "the user's own Secret needs no CA": Row(
        given=[own_certificate("Secret mine")], task=TLS | OWN, writes=WORKLOAD, outcome=NEW
    ),
    "no pod starts without it": Row(task=OWN, outcome="waiting: SecretMissing"),
    "or without its key": Row(
        given=[exists("Secret mine", {"data": {"tls.crt": "AAAA"}})], task=OWN, outcome="failed: UnusableSecret"
    ),
    "its renewal rolls the pods": Row(
        given=[own_certificate("Secret mine"), ran(**OWN), own_certificate("Secret mine")],
        task=OWN,
        writes=[ROLL],
        outcome=ROLLING,
    ),
}


@table(ISSUE_AND_RENEWAL)
def test_issue_and_renewal(row):
    check(row)


LONG = tls(duration="900d")  # So that no renewal falls into the change of CA.


def due(task):
    return [ran(**task), later(days=601)]


def trusting(task):
    return [*due(task), ran(**task)]


def retiring(task):
    return [*trusting(task), later(hours=25), ran(**task)]


ROTATION = {
    "a CA with more than a third left stays": Row(
        given=[ran(**LONG), later(days=599)], task=LONG, then={"ca_rotation": None}
    ),
    "step 1 trusts a new CA": Row(
        given=due(LONG),
        task=LONG,
        writes=updated(CA, BUNDLE, SERVER),
        then={"ca_rotation": "trusting", "trusted cas": ["signer", "other"], "ca keys": ["next.key", "tls.key"]},
    ),
    "step 2 waits for the overlap": Row(
        given=[*trusting(LONG), later(hours=23)], task=LONG, then={"ca_rotation": "trusting"}
    ),
    "step 2 waits for the pods": Row(
        given=[*trusting(LONG), later(hours=25), pods_still_rolling], task=LONG, outcome=ROLLING
    ),
    "step 2 waits for an instance with a problem": Row(
        given=[*trusting(LONG), later(hours=25)],
        task=LONG | {"topology": "missing"},
        outcome="waiting: TopologyMissing",
        warns=["waits for a"],
    ),
    "step 2 signs with the new CA and discards the old key": Row(
        given=[*trusting(LONG), later(hours=25)],
        task=LONG,
        writes=[*updated(CA, BUNDLE, SERVER), ROLL],
        outcome=ROLLING,
        then={"ca_rotation": "retiring", "trusted cas": ["other", "signer"], "ca keys": ["tls.key"]},
    ),
    "step 3 waits for the overlap": Row(
        given=[*retiring(LONG), later(hours=23)], task=LONG, then={"ca_rotation": "retiring"}
    ),
    "step 3 waits for the pods": Row(
        given=[*retiring(LONG), later(hours=25), pods_still_rolling], task=LONG, outcome=ROLLING
    ),
    "step 3 drops the old CA": Row(
        given=[*retiring(LONG), later(hours=25)],
        task=LONG,
        writes=updated(BUNDLE, SERVER),
        then={"ca_rotation": None, "trusted cas": ["signer"]},
    ),
    "a server that checks clients also rolls at step 1": Row(
        given=due(LONG | MUTUAL),
        task=LONG | MUTUAL,
        writes=[*updated(CA, BUNDLE, SERVER, CLIENT), ROLL],
        outcome=ROLLING,
    ),
    "and at step 3": Row(
        given=[*retiring(LONG | MUTUAL), later(hours=25)],
        task=LONG | MUTUAL,
        writes=[*updated(BUNDLE, SERVER, CLIENT), ROLL],
        outcome=ROLLING,
    ),
    "deleting the CA starts step 1": Row(
        given=[ran(**LONG), deleted(CA)],
        task=LONG,
        writes=[f"create {CA}", *updated(BUNDLE, SERVER)],
        then={"ca_rotation": "trusting", "trusted cas": ["signer", "other"]},
    ),
    "without an overlap step 2 follows at once": Row(
        given=trusting(LONG),
        task=tls(duration="900d", ca_overlap="0"),
        writes=[*updated(CA, BUNDLE, SERVER), ROLL],
        outcome=ROLLING,
        then={"ca_rotation": "retiring"},
    ),
    "an expired CA is replaced at once": Row(
        given=[ran(**LONG), later(days=901)],
        task=LONG,
        writes=[*updated(CA, BUNDLE, SERVER), ROLL],
        outcome=ROLLING,
        then={"ca_rotation": None, "trusted cas": ["signer"]},
    ),
}


@table(ROTATION)
def test_a_change_of_ca(row):
    check(row)


ISSUER = tls(issuer="internal")
PENDING = "waiting: CertificatePending"
VAULT = {"spec": {"vault": {"path": "pki/sign/cache"}}}
BY_HAND = {"spec": {"commonName": "cache", "subject": {"organizations": ["Acme"]}, "privateKey": {"size": 4096}}}
COMMON_NAME = "Certificate a-svc: spec commonName"
ASKED = [exists("Issuer internal"), ran(**ISSUER)]
RUNNING = [*ASKED, cert_manager_issues(), ran(**ISSUER)]

CERT_MANAGER = {
    "cert-manager is not installed": Row(
        given=[not_installed("Certificate")], task=ISSUER, outcome="failed: KindNotInstalled"
    ),
    "a Vault issuer gets a common name": Row(
        given=[exists("Issuer internal", VAULT)],
        task=ISSUER,
        writes=["create Certificate a-svc"],
        outcome=PENDING,
        then={COMMON_NAME: "a.acme.svc"},
    ),
    "also for a request that it has not signed": Row(
        given=[*ASKED, edited("Issuer internal", VAULT)],
        task=ISSUER,
        writes=["update Certificate a-svc"],
        outcome=PENDING,
        then={COMMON_NAME: "a.acme.svc"},
    ),
    "but what it has signed without one is not issued anew": Row(
        given=[*RUNNING, edited("Issuer internal", VAULT)], task=ISSUER, then={COMMON_NAME: None}
    ),
    "a common name, subject and key that someone added stay": Row(
        given=[*RUNNING, edited("Certificate a-svc", BY_HAND)], task=ISSUER, then={COMMON_NAME: "cache"}
    ),
    "the common name goes if it is turned off": Row(
        given=[*RUNNING, edited("Certificate a-svc", BY_HAND)],
        task=tls(issuer="internal", with_common_name=False),
        writes=["update Certificate a-svc"],
        then={COMMON_NAME: None},
    ),
    "an external issuer is asked without being looked at": Row(
        task=tls(issuer="pca", issuer_kind="AWSPCAIssuer", issuer_group="awspca.cert-manager.io"),
        writes=["create Certificate a-svc"],
        outcome=PENDING,
        then={
            COMMON_NAME: "a.acme.svc",
            "Certificate a-svc: spec issuerRef": {
                "name": "pca",
                "kind": "AWSPCAIssuer",
                "group": "awspca.cert-manager.io",
            },
        },
    ),
    "the issuer is missing": Row(task=ISSUER, outcome="waiting: IssuerMissing"),
    "Certificates come before any pod": Row(
        given=[exists("Issuer internal")],
        task=ISSUER | MUTUAL,
        writes=["create Certificate a-svc", "create Certificate a-mtls"],
        outcome=PENDING,
        then={
            "Certificate a-svc: spec secretName": "cert-a-svc",
            "Certificate a-svc: spec dnsNames": NAMES,
            "Certificate a-svc: spec usages": ["key encipherment", "digital signature", "server auth"],
            "Certificate a-svc: spec issuerRef": {"name": "internal", "kind": "Issuer", "group": "cert-manager.io"},
            "Certificate a-mtls: spec dnsNames": ["*.acme.svc", "*.acme.svc.cluster.local"],
            "Certificate a-mtls: spec usages": ["key encipherment", "digital signature", "client auth"],
        },
    ),
    "pods start once it is issued": Row(
        given=[*ASKED, cert_manager_issues()], task=ISSUER, writes=[f"create {BUNDLE}", *WORKLOAD], outcome=NEW
    ),
    "a Secret for other names is not issued": Row(
        given=[*RUNNING, cert_manager_issues(names=["old.test"])], task=ISSUER, outcome=PENDING
    ),
    "nor one from another issuer": Row(
        given=[*RUNNING, cert_manager_issues(issuer="old")], task=ISSUER, outcome=PENDING
    ),
    "nor an expired one": Row(given=[*RUNNING, later(days=366)], task=ISSUER, outcome=PENDING),
    "a duration is compared by value": Row(
        given=[*RUNNING, edited("Certificate a-svc", {"spec": {"duration": "2160h"}})], task=ISSUER
    ),
    "a renewal rolls the pods": Row(
        given=[*RUNNING, cert_manager_issues()], task=ISSUER, writes=[ROLL], outcome=ROLLING
    ),
    "a new CA joins the old one": Row(
        given=[*RUNNING, cert_manager_issues(ca="second")],
        task=ISSUER,
        writes=[f"update {BUNDLE}", ROLL],
        outcome=ROLLING,
        then={"ca_rotation": "retiring", "trusted cas": ["other", "signer"]},
    ),
    "which goes after the overlap": Row(
        given=[*RUNNING, cert_manager_issues(ca="second"), ran(**ISSUER), later(hours=25)],
        task=ISSUER,
        writes=[f"update {BUNDLE}"],
        then={"ca_rotation": None, "trusted cas": ["signer"]},
    ),
    "clients cannot be checked without the issuer's CA": Row(
        given=[exists("Issuer internal"), ran(**ISSUER, **MUTUAL), cert_manager_issues(gives_ca=False)],
        task=ISSUER | MUTUAL,
        outcome="failed: UnusableSecret",
    ),
    "a Certificate goes before its Secret": Row(
        given=[*ASKED, cert_manager_issues()],
        task=ABSENT,
        writes=["delete Certificate a-svc", f"delete {SERVER}"],
        outcome="absent",
    ),
}


@table(CERT_MANAGER)
def test_an_issuer(row):
    check(row)
