"""Decide an instance's ports and Secrets, and check that those Secrets can be mounted. Pure."""

from __future__ import annotations

from ..._core.errors import BerthError, Waiting
from ..._core.kube.kinds import SECRET
from ..._core.reasons import Reason
from ..draft import Draft
from ..kinds import BUNDLE_KEY, PLAIN_PORT, TLS_PORT
from ..reasons import MemcachedReason
from ..spec import Access, Instance, SecretNames
from ..tls import pki

_PAIR = [("tls.crt",), ("tls.key",)]


def access_of(draft: Draft, instance: Instance) -> Access:
    spec = draft.spec
    secrets = _issued_secrets(draft, instance) if spec.issues_for(instance) else _own_secrets(draft, instance)
    server_reads_ca = instance.verifies or spec.uses_operator
    if secrets.ca == spec.bundle.name and not server_reads_ca and not draft.predicted(spec.bundle):
        secrets = secrets._replace(ca=None)  # An issuer need not give its CA.
    opens_plain_port = not secrets.server or instance.plain_port or spec.uses_operator
    return Access(
        tls_port=TLS_PORT if secrets.server else None,
        plain_port=PLAIN_PORT if opens_plain_port else None,
        verify_mode=instance.verify_mode or "None",
        server_secret=secrets.server,
        client_secret=secrets.client,
        ca_secret=secrets.ca,
    )


def _shared_bundle(draft: Draft) -> str | None:
    ref = draft.spec.shared_bundle
    return ref.name if ref and ref in draft.live else None


def _own_secrets(draft: Draft, instance: Instance) -> SecretNames:
    ca = instance.own.ca or _shared_bundle(draft)
    if not ca and instance.verifies:
        ca = instance.own.server
    return instance.own._replace(ca=ca)


def _issued_secrets(draft: Draft, instance: Instance) -> SecretNames:
    server, *clients = (leaf.secret.name for leaf in draft.spec.leaves(instance))
    ca = draft.spec.bundle.name
    # Another operator's bundle also has public roots, so client certificates are not checked against it.
    if draft.spec.issuer and not instance.verifies:
        ca = _shared_bundle(draft) or ca
    return SecretNames(server, clients[0] if clients else None, ca)


def check_secrets(draft: Draft, instance: Instance, access: Access) -> None:
    """Raise unless all that the workload will mount is there. The user's own Secrets are no leftovers."""
    bundle = [(BUNDLE_KEY,) if draft.spec.uses_operator else (BUNDLE_KEY, "ca.crt")]
    for name, needs in ((access.server_secret, _PAIR), (access.client_secret, _PAIR), (access.ca_secret, bundle)):
        if name is None:
            continue
        ref = SECRET.ref(draft.spec.namespace, name)
        secret = draft.predicted(ref)
        if secret is None and ref == draft.spec.bundle:
            msg = f"The issuer puts no ca.crt in {access.server_secret}. Use a CA issuer."
            raise BerthError(MemcachedReason.UNUSABLE_SECRET, msg)
        if secret is None:
            raise Waiting(Reason.SECRET_MISSING, f"{ref} does not exist yet.")
        for alternatives in needs:
            if not any(pki.entry(secret, key) for key in alternatives):
                raise BerthError(MemcachedReason.UNUSABLE_SECRET, f"{ref} has no {' or '.join(alternatives)}. Add it.")
        if name in instance.own:
            draft.wanted.add(ref)
