"""Read back the ports and Secrets that a workload was given. Pure."""

from __future__ import annotations

import json
import re

from ..._core.errors import BerthError
from ..._core.kube.kinds import Obj, Ref, dig
from ..._core.kube.shapes import Required, check_shape
from ..._core.reasons import Reason
from .. import shapes
from ..kinds import ACCESS
from ..reasons import MemcachedReason
from ..spec import Access

_LISTED_REPLICAS = 1000
_SECRET_NAME = re.compile("[-.a-z0-9]{1,253}")
_ACCESS = {
    "tls_port": int,
    "plain_port": int,
    "verify_mode": Required(str),
    "server_secret": _SECRET_NAME,
    "client_secret": _SECRET_NAME,
    "ca_secret": _SECRET_NAME,
}


def stored_access(ref: Ref, workload: Obj) -> Access:
    """The access that is stored on a workload. Raises unless all that is read of the workload can be."""
    shapes.check(ref, workload)
    if dig(workload, "spec", "replicas") not in range(_LISTED_REPLICAS + 1):
        msg = f"{ref} has no spec.replicas from 0 to {_LISTED_REPLICAS}. Run memcached_set again."
        raise BerthError(Reason.MALFORMED, msg)
    try:
        stored = json.loads(workload["metadata"]["annotations"][ACCESS])
        check_shape(stored, _ACCESS, ref)
        return Access(*(stored[name] for name in Access._fields))
    except (KeyError, ValueError, RecursionError, BerthError):
        msg = f"{ref} has lost its {ACCESS}. Run memcached_set again."
        raise BerthError(MemcachedReason.UNREADABLE_MARK, msg) from None
