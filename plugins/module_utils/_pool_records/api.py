"""The two pool capabilities, with ``record_in_netbox``. The modules and the role use these."""

from __future__ import annotations

from dataclasses import replace

from .._pools import api
from . import spec
from .serve import claims, pools

POOLS = replace(api.POOLS, options=api.POOLS.options | spec.OPTIONS, parse=spec.parse, converge=pools.converge)
CLAIMS = replace(api.CLAIMS, converge=claims.converge)
