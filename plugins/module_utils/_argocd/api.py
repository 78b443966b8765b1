"""The Argo CD cluster capability."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from .._core.engine.capability import Capability, Owned
from .._core.engine.outcome import Outcome, Status
from .._core.errors import BerthError, InvalidInput
from .._core.kube import ownership
from .._core.kube.kinds import SECRET, dig
from .._core.kube.kubeconfig import Endpoint
from .._core.reasons import Reason
from .._core.task.context import Context
from . import plan, sources
from .backends import rest as rest_store
from .backends.rest import ARGOCD_OPTIONS, RestStore
from .backends.secret import SecretStore, entry_of
from .backends.store import Store
from .entry import Entry, values_of
from .register import Registration
from .remove import Removal
from .spec import COMPONENT, OPTIONS, Source, Spec, parse

__all__ = ["ARGOCD_OPTIONS", "CLUSTERS", "open_store"]


class _Job(NamedTuple):
    spec: Spec
    store: Store
    admin: Endpoint | BerthError | None


def _namespace(context: Context, argocd_namespace: str | None) -> str | None:
    """None stands for the REST API."""
    return argocd_namespace or (None if rest_store.url_of(context.params) else "argocd")


def open_store(context: Context, argocd_namespace: str | None) -> Store:
    namespace = _namespace(context, argocd_namespace)
    return (SecretStore(context.kube, namespace) if namespace else RestStore(context.shared(rest_store.connect))).load()


def _stores(context: Context, specs: Sequence[Spec]) -> list[Store | BerthError]:
    """Each spec's Argo CD, listed once. One that cannot be listed fails only its own specs."""

    def attempt(namespace: str | None) -> Store | BerthError:
        try:
            return open_store(context, namespace)
        except BerthError as error:
            return error

    namespaces = [_namespace(context, spec.argocd_namespace) for spec in specs]
    distinct = list(dict.fromkeys(namespaces))
    opened = dict(zip(distinct, context.map(attempt, distinct), strict=True))
    return [opened[namespace] for namespace in namespaces]


def _own_entries(spec: Spec, store: Store) -> list[Entry]:
    return [entry for entry in store.related(spec, None) if plan.is_ours(spec, entry)]


def _source(spec: Spec, store: Store) -> Source | None:
    """A removal that names no kubeconfig uses the Secret that the registration did."""
    if spec.source:
        return spec.source
    return next((entry.record.source for entry in _own_entries(spec, store) if entry.record), None)


def _refuse_rivals(jobs: dict[int, _Job]) -> dict[int, Outcome]:
    """Of the specs that want one name or one server, serve the one that has it, or else the first."""
    wanting = {
        i: (job, job.admin.server) for i, job in jobs.items() if job.spec.present and isinstance(job.admin, Endpoint)
    }

    def is_new(index: int) -> bool:
        (spec, store, _), server = wanting[index]
        return not any((entry.name, entry.server) == (spec.name, server) for entry in _own_entries(spec, store))

    taken: dict[tuple[str, str], Spec] = {}
    refused = {}
    for index in sorted(wanting, key=is_new):
        (spec, store, _), server = wanting[index]
        keys = [(store.place, f"server {server}"), (store.place, f"name {spec.name}")]
        if clash := next((key for key in keys if key in taken), None):
            msg = f"The {clash[1]} is also that of {taken[clash].owner.item}, and Argo CD can hold it once. Keep one."
            refused[index] = Outcome(Status.FAILED, Reason.DUPLICATE, msg)
        else:
            taken |= dict.fromkeys(keys, spec)
    return refused


def _serve(context: Context, job: _Job) -> Outcome:
    spec, store, admin = job
    if not spec.present:
        outcome = Removal(context, store, spec, admin).run()
    elif isinstance(admin, Endpoint):
        outcome = Registration(context, store, spec, admin).run()
    else:
        outcome = Outcome.of(admin or InvalidInput("No kubeconfig is given."))
    known = {}
    if outcome.status in (
        Status.WAITING,
        Status.FAILED,
    ):  # A token that cannot be renewed is the one an audit must hear of.
        known = next((values_of(entry) for entry in _own_entries(spec, store) if entry.listed), {})
    return replace(outcome, values={"backend": store.backend, **known, **outcome.values})


def converge(context: Context, specs: Sequence[Spec]) -> list[Outcome]:
    stores = _stores(context, specs)
    outcomes = {index: Outcome.of(store) for index, store in enumerate(stores) if isinstance(store, BerthError)}
    usable = {index: store for index, store in enumerate(stores) if isinstance(store, Store)}
    admins = sources.load(context, [_source(specs[index], store) for index, store in usable.items()])
    jobs = {index: _Job(specs[index], usable[index], admin) for index, admin in zip(usable, admins, strict=True)}
    outcomes |= _refuse_rivals(jobs)
    rest = [index for index in jobs if index not in outcomes]
    outcomes.update(zip(rest, context.each(partial(_serve, context), [jobs[index] for index in rest]), strict=True))
    return [outcomes[index] for index in range(len(specs))]


def owned(context: Context) -> list[Owned[Spec]]:
    secrets = context.kube.list(SECRET, selector=ownership.selector(context.installation, COMPONENT))
    entries = [entry_of(secret) for secret in secrets]
    if rest_store.url_of(context.params):  # It may show the same Secrets once more.
        seen = {(entry.server, entry.record and entry.record.holder) for entry in entries}
        listed = open_store(context, None).entries
        entries += [entry for entry in listed if (entry.server, entry.record and entry.record.holder) not in seen]
    found = {}
    for entry in entries:
        owner, place = entry.owner, dig(entry.secret, "metadata", "namespace")
        if owner and owner.tenant and (owner.installation, owner.component) == (context.installation, COMPONENT):
            namespace = entry.record.namespace if entry.record else ""
            removal = Spec(owner.item, owner, place)
            found[place, owner] = Owned(owner.tenant, namespace, owner.item, removal, replace(removal, force=True))
    return list(found.values())


def obstacles(context: Context, specs: Sequence[Spec]) -> list[Outcome]:
    def look(pair: tuple[Spec, Store | BerthError]) -> Outcome:
        spec, store = pair
        return Outcome.of(store) if isinstance(store, BerthError) else Removal(context, store, spec, None).look()

    return context.each(look, list(zip(specs, _stores(context, specs), strict=True)))


CLUSTERS = Capability(
    plural="clusters",
    options=OPTIONS,
    required=("name",),
    parse=parse,
    identity=lambda spec: f"Cluster {spec.name}" + (f" in {spec.argocd_namespace}" if spec.argocd_namespace else ""),
    converge=converge,
    returns=("server", "backend", "secret", "token_expires_at"),
    owned=owned,
    obstacles=obstacles,
)
