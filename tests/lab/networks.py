"""Hand out networks that are never handed out again. They are test data: nothing is sent to them."""

import json
from ipaddress import ip_network
from pathlib import Path

from tests.lab.common import LabError, locked, write_private

SMALL = ("100.64.0.0/10", "172.16.0.0/12")
LARGE = ("240.0.0.0/4",)
IPV6 = ("fdb0::/12",)


def allocate(ledger: Path, length: int, version: int) -> str:
    if version not in (4, 6) or not 0 <= length <= (32 if version == 4 else 128):
        raise LabError(f"there is no IPv{version} network of length {length}")
    # Large requests go straight to the largest pool, so that a few of them cannot use up the others.
    pools = IPV6 if version == 6 else LARGE if length < 18 else SMALL + LARGE
    with locked(ledger.with_suffix(".lock")):
        used = json.loads(ledger.read_text() or "{}") if ledger.exists() else {}
        for name in pools:
            pool = ip_network(name)
            size = 1 << (pool.max_prefixlen - length)
            offset = -(-used.get(name, 0) // size) * size
            if offset + size <= pool.num_addresses:
                write_private(ledger, json.dumps(used | {name: offset + size}))
                return f"{pool[offset]}/{length}"
    raise LabError(f"no /{length} is left in {', '.join(pools)}; ask for a smaller one, or take the lab down and up")
