"""From a set's view to its writes, in order. No client and no clock; only new keys are random."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from .._core.errors import BerthError, Waiting
from .._core.kube.kinds import SECRET, Kind
from .._core.reasons import Reason
from . import shapes
from .draft import Access, Draft, Write
from .kinds import BUNDLE_KEY, CERTIFICATE, MEMCACHED, NATIVE_KINDS, PLAIN_PORT, TLS_PORT, TOPOLOGY
from .observe import View, written_refs
from .reasons import MemcachedReason
from .spec import Instance, SecretNames, Tls
from .tls import authority, issuer, pki, trust
from .workloads import native, operator
from .workloads.health import has_rolled


def plan(view: View, now: datetime) -> Draft:
    """A change of CA moves on only from a set with nothing left to write and no pod left to roll."""
    draft, spec = _draft(view, now, settled=False), view.spec
    if draft.writes or not trust.phase_of(view.live.get(spec.bundle)):
        return draft
    workloads = {each.name: spec.workload(each) for each in spec.instances if spec.issues_for(each)}
    if stuck := sorted(draft.problems.keys() & {*workloads, *spec.invalid}):
        draft.warnings.append(f"The change of CA in {spec.namespace}/{spec.name} waits for {', '.join(stuck)}.")
        return draft
    settled = all(has_rolled(ref.kind, view.live[ref]) for ref in workloads.values())
    return _draft(view, now, settled=True) if settled else draft


def _draft(view: View, now: datetime, *, settled: bool) -> Draft:
    draft, spec = Draft(view, now), view.spec
    backend = operator if spec.backend == "operator" else native
    for instance in spec.instances:
        with draft.working_on(instance.name):
            _check_shapes(draft, instance)
            backend.admit(draft, instance)
            _check_names(draft, instance)
    secured = [each for each in spec.instances if spec.issues_for(each) and each.name not in draft.problems]
    if spec.tls and secured:
        _plan_certificates(draft, spec.tls, secured, settled=settled)
    for instance in spec.instances:
        access = draft.access[instance.name] = _access(draft, instance)
        if instance.name not in draft.problems:
            with draft.working_on(instance.name):
                _check_secrets(draft, instance, access)
                backend.plan(draft, instance, access)
    # What would undo the writes goes before them. Secrets go after them, once no template mounts them.
    draft.writes = [*_pruned(draft, CERTIFICATE, *NATIVE_KINDS), *draft.writes, *_pruned(draft, SECRET, MEMCACHED)]
    return draft


def _check_shapes(draft: Draft, instance: Instance) -> None:
    refs = written_refs(draft.spec, instance)
    if instance.topology:
        refs.append(TOPOLOGY.ref(draft.spec.namespace, instance.topology))
    for ref in refs:
        shapes.check(ref, draft.live.get(ref))


def _check_names(draft: Draft, instance: Instance) -> None:
    """A Certificate's Secret is cert-manager's to write, whatever its marks."""
    refs = written_refs(draft.spec, instance)
    for leaf in draft.spec.leaves(instance):
        if leaf.certificate in refs and leaf.certificate in draft.held:
            refs.remove(leaf.secret)
        elif leaf.certificate in draft.live and leaf.certificate not in (*refs, *draft.held):
            msg = f"{leaf.certificate} would undo the built-in CA's work. Delete it, or name its issuer in tls.issuer."
            raise BerthError(Reason.NOT_OWNED, msg)
    for ref in refs:
        draft.check_takeable(ref)


def _plan_certificates(draft: Draft, tls: Tls, instances: Sequence[Instance], *, settled: bool) -> None:
    leaves = [leaf for instance in instances for leaf in draft.spec.leaves(instance)]
    try:
        draft.check_takeable(draft.spec.bundle)
        if tls.issuer:
            issuer.plan(draft, tls, tls.issuer, leaves, settled=settled)
        else:
            draft.check_takeable(draft.spec.authority)
            authority.plan(draft, tls, leaves, settled=settled)
    except BerthError as error:
        draft.problems |= {instance.name: error for instance in instances}


def _secret_names(draft: Draft, instance: Instance) -> SecretNames:
    """Another operator's bundle also holds public roots, so client certificates are not checked against it."""
    spec, own = draft.spec, instance.own
    shared = spec.shared_bundle.name if spec.shared_bundle and spec.shared_bundle in draft.live else None
    if not (spec.tls and spec.issues_for(instance)):
        return own._replace(ca=own.ca or shared or (own.server if instance.verifies else None))
    server, *client = (leaf.secret.name for leaf in spec.leaves(instance))
    ca = shared if shared and spec.tls.issuer and not instance.verifies else spec.bundle.name
    return SecretNames(server, next(iter(client), None), ca)


def _access(draft: Draft, instance: Instance) -> Access:
    secrets, operator = _secret_names(draft, instance), draft.spec.backend == "operator"
    if secrets.ca == draft.spec.bundle.name and not (instance.verifies or operator or draft.after(draft.spec.bundle)):
        secrets = secrets._replace(ca=None)  # An issuer need not give its CA, and this server does not read it.
    plain = not secrets.server or instance.plain_port or operator
    return Access(
        TLS_PORT if secrets.server else None, PLAIN_PORT if plain else None, instance.verify_mode or "None", *secrets
    )


def _check_secrets(draft: Draft, instance: Instance, access: Access) -> None:
    """No workload is written before all that it will mount is there."""
    pair = [("tls.crt",), ("tls.key",)]
    bundle = [(BUNDLE_KEY,) if draft.spec.backend == "operator" else (BUNDLE_KEY, "ca.crt")]
    for name, needs in ((access.server_secret, pair), (access.client_secret, pair), (access.ca_secret, bundle)):
        if name is None:
            continue
        secret = draft.after(ref := SECRET.ref(draft.spec.namespace, name))
        if secret is None and ref == draft.spec.bundle:
            raise BerthError(
                MemcachedReason.UNUSABLE_SECRET,
                f"The issuer puts no ca.crt in {access.server_secret}. Use a CA issuer.",
            )
        if secret is None:
            raise Waiting(Reason.SECRET_MISSING, f"{ref} does not exist yet.")
        if lacking := [keys for keys in needs if not any(pki.entry(secret, key) for key in keys)]:
            raise BerthError(MemcachedReason.UNUSABLE_SECRET, f"{ref} has no {' or '.join(lacking[0])}. Add it.")
        if name in instance.own:
            draft.kept.add(ref)


def _pruned(draft: Draft, *kinds: Kind) -> list[Write]:
    """An instance with a problem keeps all that it has, and then so does the set."""
    spared = {*draft.problems, ""} if draft.problems else set()
    unwanted = [ref for ref, instance in draft.held.items() if ref not in draft.kept and instance not in spared]
    unwanted.sort(key=lambda ref: (not draft.held[ref], ref.name))
    return [write for kind in kinds for ref in unwanted if ref.kind == kind for write in draft.removal(ref)]
