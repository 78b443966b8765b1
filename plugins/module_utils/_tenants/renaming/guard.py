"""Hold an onboarding against the names that the servers have stored. It uses only what the run reads anyway."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from ..._core.errors import BerthError
from ..._core.home import Identity
from ..._core.task.context import Context
from ..._netbox.model.records import Record
from .. import belongings, homes
from ..mark_secrets import MarkSecrets
from ..onboarding.admission import Admission
from . import notes, refusals
from .notes import Note


class Guard:
    def __init__(self, context: Context, secrets: MarkSecrets) -> None:
        self._context, self._secrets = context, secrets

    def check(self, admission: Admission, lives_here: Callable[[], bool]) -> None:
        """Raise if the tenant is half renamed, would make its objects again, or would take a renamed tenant's names."""
        tenant = admission.run.tenant
        concerning = self._concerning(admission, lives_here)
        refusals.check_finished(tenant.name, concerning)
        own = [note for note in concerning if note.tenant == tenant.name]
        own += notes.of_records(admission.division.own)  # A held value too would come back only under its own name.
        for note in own:
            if tenant.takes_default_names and refusals.would_lose(tenant, note):
                raise refusals.lost_name(tenant, note)
        for note in concerning:
            has_same_names = (note.namespace, note.named_after) == (tenant.namespace, tenant.named_after)
            is_anothers = has_same_names and note.tenant != tenant.name
            if is_anothers and not (own or homes.live(admission.division.own) or lives_here()):
                raise refusals.name_in_use(tenant, note)

    def _concerning(self, admission: Admission, lives_here: Callable[[], bool]) -> list[Note]:
        """This cluster's notes that hold one of the tenant's names.

        Whoever has a namespace can put any Secret there. So one in another namespace cannot stop a settled tenant.
        """
        tenant = admission.run.tenant
        found: list[Note] = []
        for name in {tenant.name, tenant.named_after}:
            if admission.cluster_sections and not admission.cluster_error:
                in_cluster = self._in_cluster.get(name, ())
                found += [note for note in in_cluster if note.namespace == tenant.namespace or not lives_here()]
            if admission.evidence:
                records = self._in_netbox.get(name, ())
                found += notes.of_records(record for record in records if is_here(record, admission.identity))
        return found

    @cached_property
    def _in_cluster(self) -> dict[str, list[Note]]:
        try:
            secrets = self._secrets.found.values()
        except BerthError:
            return {}  # The account may have no right to Secrets. The protection's step reports what matters.
        found = defaultdict(list)
        for note in notes.of_secrets(secrets):
            for name in _names_in([note]):
                found[name].append(note)
        return found

    @cached_property
    def _in_netbox(self) -> dict[str, list[Record]]:
        found = defaultdict(list)
        for record in homes.live(belongings.in_netbox(self._context).marked):
            for name in _names_in(notes.of_records([record])):
                found[name].append(record)
        return found


def _names_in(found: Iterable[Note]) -> set[str]:
    return {name for note in found for name in (note.tenant, note.named_after, note.renaming) if name}


def is_here(record: Record, identity: Identity | None) -> bool:
    """Whether the record is not known to be another cluster's."""
    home = homes.cluster_of(record)
    return home is None or identity is None or identity.is_home(home)
