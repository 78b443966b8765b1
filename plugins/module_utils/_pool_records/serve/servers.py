"""NetBox and the cluster, as a pool's records use them. Reads show the writes that check mode has predicted."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import count

from ..._core import addresses
from ..._core.errors import RequestFailed
from ..._core.home import Identity
from ..._core.kube.kinds import Ref
from ..._core.libraries import optional
from ..._core.netbox.client import NetBox, Row
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..._netbox.model.forecast import forecast_of
from ..._netbox.model.kinds import ADDRESS, PREFIX, RANGE
from ..._pools.cluster.client import IpamClient
from ..model.ownership import Prefix
from ..model.record import STEM, Entry, Vrf, head
from ..model.view import Foreign

with optional():
    from netaddr import IPNetwork, cidr_merge

ADDRESSES = ADDRESS.path
_FIELDS = "id,address,vrf,tenant,description,comments,created,last_updated"
_FEW = 10  # The records of more pools are read with those of all others, which takes fewer requests.
_FIRST_PREDICTED_ID = 2**62  # Later than any real record.


class Servers:
    """Got by ``context.shared(Servers)``. It asks NetBox nothing until a pool needs that."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.tenant_ids: dict[str, int] = {}
        """NetBox's tenants by name, as far as they are known."""
        self._predicted: dict[int, Entry | None] = {}
        self._ids = count(_FIRST_PREDICTED_ID)

    @property
    def netbox(self) -> NetBox:
        return self.context.shared(NetBox)

    @cached_property
    def cluster(self) -> IpamClient:
        return IpamClient(self.context)

    def identity(self, pools: Iterable[Ref]) -> Identity:
        return Identity.read(self.context.kube, {ref.namespace for ref in pools})

    def predict_new(self, row: Row) -> None:
        number = next(self._ids)
        self._predicted[number] = Entry.of(row | {"id": number})

    def predict_change(self, record: Entry, row: Row | None) -> None:
        self._predicted[record.id] = Entry.of(row) if row else None

    def described_as(self, pools: Collection[Ref] | None) -> list[Entry]:
        """The records of these pools or of all, wherever they lie, and perhaps others."""
        heads = [STEM] if pools is None or len(pools) > _FEW else map(head, pools)
        return self._entries(self.netbox.list_by(ADDRESSES, _FIELDS, "description__isw", heads))

    def within(self, networks: Iterable[IPNetwork]) -> list[Entry]:
        """The addresses in these networks, in any VRF, and perhaps others."""
        return self._entries(self.netbox.list_by(ADDRESSES, _FIELDS, "parent", map(str, cidr_merge(list(networks)))))

    def _entries(self, rows: Iterable[Row]) -> list[Entry]:
        found: dict[int, Entry | None] = {}
        forecast = forecast_of(self.context)
        for row in rows:
            if row["tenant"]:
                self.tenant_ids.setdefault(row["tenant"]["name"], row["tenant"]["id"])
            if not forecast.is_deleted(ADDRESS, row["id"]):
                found[row["id"]] = Entry.of(row)
        found |= {claimed.id: Entry.of(claimed.row) for claimed in forecast.all_new(ADDRESS)}
        return [entry for entry in (found | self._predicted).values() if entry]

    def populated_ranges(self) -> list[tuple[Vrf, Foreign]]:
        """The ranges in which NetBox allows no address. A token that may not view ranges meets them as refusals."""
        fields = "id,vrf,start_address,end_address,mark_populated"
        try:
            rows = list(self.netbox.list(RANGE.path, fields, {"mark_populated": "true"}))
        except RequestFailed as error:
            if error.reason != Reason.FORBIDDEN:
                raise
            return []
        forecast = forecast_of(self.context)
        standing = [row for row in rows if row.get("mark_populated") and not forecast.is_deleted(RANGE, row["id"])]
        return [_range(row) for row in (*standing, *(claimed.row for claimed in forecast.all_new(RANGE)))]

    def prefixes_around(self, subnets: Collection[IPNetwork]) -> dict[IPNetwork, list[Prefix]]:
        """For each subnet, the prefixes that hold it. NetBox's ``contains`` takes one value, so they are named."""
        wider = {subnet: [subnet, *subnet.supernet(1)] for subnet in subnets}
        cidrs = sorted({str(network) for networks in wider.values() for network in networks})
        by_network: dict[IPNetwork, list[Prefix]] = {}
        for row in self.netbox.list_by(PREFIX.path, "id,vrf,prefix", "prefix", cidrs):
            network = IPNetwork(row["prefix"])
            by_network.setdefault(network, []).append(Prefix(network, Vrf.of(row)))
        return {
            subnet: [prefix for network in networks for prefix in by_network.get(network, ())]
            for subnet, networks in wider.items()
        }


def _range(row: Row) -> tuple[Vrf, Foreign]:
    span = addresses.between(row["start_address"], row["end_address"])
    return Vrf.of(row), Foreign(span, f"the populated range {RANGE.text(span)}")
