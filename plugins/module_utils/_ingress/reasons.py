"""Why an ingress waits or fails, besides the reasons that all capabilities share."""

from __future__ import annotations

from enum import StrEnum


class IngressReason(StrEnum):
    LOAD_BALANCER_ERROR = "LoadBalancerError"
    NO_ADDRESS = "NoAddress"
    NOT_ACCEPTED = "NotAccepted"
    OWNER_MISSING = "OwnerMissing"
    PAUSED = "Paused"
    ROUTE_REFUSED = "RouteRefused"
    SERVICE_NOT_READY = "ServiceNotReady"
