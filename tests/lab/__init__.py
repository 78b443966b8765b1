"""Real NetBox, Kubernetes and Traefik servers on loopback, for tests, benchmarks and the demo.

See docs/development/lab.md.
"""

from tests.lab.client import ApiError, Logged
from tests.lab.cluster import Cluster
from tests.lab.common import LabError
from tests.lab.instance import Lab
from tests.lab.netbox import NetBox
from tests.lab.node import Node

__all__ = ["ApiError", "Cluster", "Lab", "LabError", "Logged", "NetBox", "Node"]
