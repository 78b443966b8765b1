"""A one-node cluster that runs pods, inside namespaces that keep it off the machine."""

import os
import socket
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tests.lab import control_plane, images, node_config, programs
from tests.lab.cluster import Cluster
from tests.lab.common import Command, LabError, cache_folder, run, server_environment
from tests.lab.forward import enter_network
from tests.lab.processes import Server, flags
from tests.lab.scratch import scratch_folder, start_forwarder

CONTROLLERS = (
    *control_plane.HOUSEKEEPING,
    "deployment",
    "disruption",
    "endpointslice",
    "node-lifecycle",
    "replicaset",
    "root-ca-certificate-publisher",
    "statefulset",
)
INIT = Path(__file__).with_name("node_init.sh")
HIDDEN = ("/run", "/var/log", "/var/lib")


class Node(Cluster):
    """Its API server answers on the same loopback port inside and outside, so one kubeconfig serves both."""

    address = node_config.ADDRESS

    def __init__(self, folder: Path, home: Path, network: str, inside: Command) -> None:
        super().__init__(folder)
        self._home, self._network, self._inside = home, network, inside
        self._enter = ("nsenter", f"--net={network}")

    def load(self, archive: Path) -> None:
        """Give the node a further image."""
        _load(archive, self._inside)

    def connect(self, host: str, port: int, timeout: float = 30) -> socket.socket:
        """Connect from inside the node's network."""

        def inside() -> socket.socket:
            enter_network(self._network)
            return socket.create_connection((host, port), timeout)

        with ThreadPoolExecutor(1) as thread:  # The thread ends here, so nothing else runs in that namespace.
            return thread.submit(inside).result()

    @contextmanager
    def forward(self, host: str, port: int) -> Iterator[int]:
        """Give a port on the machine's loopback that leads to an address in the node's network."""
        with scratch_folder(self._home, "forward") as folder:
            yield start_forwarder(folder, host, port, [0], self._network)[0]

    def run(self, argv: Command, env: dict[str, str] | None = None, **options: Any) -> str:
        """Run one of the machine's programs in the node's network and return its output."""
        return run(*self._enter, *argv, env=server_environment(**self._variables(env)), **{"timeout": 300, **options})

    @contextmanager
    def start(self, argv: Command, env: dict[str, str] | None = None) -> Iterator[Server]:
        """Keep one of the machine's programs running in the node's network."""
        with scratch_folder(self._home, "guest") as folder:
            yield Server(folder, Path(argv[0]).name).start([*self._enter, *argv], self._variables(env))

    @contextmanager
    def traefik(self, providers: Sequence[str], port: int = 443) -> Iterator[int]:
        """Run Traefik on `port` in the node's network, and give the loopback port that leads to it."""
        with scratch_folder(self._home, "traefik") as folder, self.forward("127.0.0.1", port) as outside:
            server = control_plane.start_traefik(folder, self, providers, port, self._enter)
            server.wait_until(lambda: self.accepts("127.0.0.1", port))
            yield outside

    def accepts(self, host: str, port: int) -> bool:
        try:
            self.connect(host, port).close()
        except OSError:
            return False
        return True

    def _variables(self, env: dict[str, str] | None) -> dict[str, str]:
        return {"KUBECONFIG": str(self.kubeconfig), "HOME": str(self.folder), **(env or {})}


@contextmanager
def running_node(home: Path) -> Iterator[Node]:
    if os.geteuid() != 0:
        raise LabError("a node that runs pods needs root")
    for place in (home, cache_folder()):
        if any(map(place.is_relative_to, HIDDEN)):
            raise LabError(f"the node cannot see {place}; move BERTH_LAB_HOME and BERTH_LAB_CACHE out of {HIDDEN}")
    files = images.node_files()
    with scratch_folder(home, "node") as folder, scratch_folder(home, "forward") as door:
        first = _start_namespaces(folder, files)
        network = f"/proc/{first}/ns/net"
        in_network, inside = ("nsenter", f"--net={network}"), ("nsenter", f"--target={first}", "--all")
        etcd = control_plane.start_etcd(folder, in_network)
        port = control_plane.start_api_server(folder, etcd, in_network, Node.address).port
        start_forwarder(door, "127.0.0.1", port, [port], network)
        _start_containerd(folder, files, inside, Path(f"/proc/{first}/root{node_config.SOCKET}"))
        node = Node(folder, home, network, inside)
        control_plane.wait_ready(node)
        scheduler: Command = [programs.program("kube-scheduler"), *flags(control_plane.controller_options(node))]
        Server(folder, "kube-scheduler").start([*in_network, *scheduler])
        kubelet = _start_kubelet(node, inside)
        control_plane.start_controllers(node, CONTROLLERS, in_network)
        kubelet.wait_until(lambda: _takes_pods(node))
        yield node


def _start_namespaces(folder: Path, files: Path) -> int:
    """Return the machine's number for the namespaces' first process."""
    unshare = ("unshare", "--net", "--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child", "--mount-proc")
    env = images.search_paths(files) | {"NODE_ADDRESS": Node.address}
    server = Server(folder, "namespaces").start([*unshare, "sh", "-c", INIT.read_text()], env)
    server.wait_until((folder / "ready").exists)
    return int(Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text())


def _start_containerd(folder: Path, files: Path, inside: Command, api: Path) -> None:
    env = images.search_paths(files)
    argv = [*inside, "containerd", "--config", node_config.containerd(folder, files)]
    Server(folder, "containerd").start(argv, env).wait_until(api.exists)
    for image in (files / "images").iterdir():
        _load(image, inside)


def _load(archive: Path, inside: Command) -> None:
    load = ("ctr", "--namespace=k8s.io", "images", "import", "--snapshotter=native", archive)
    run(*inside, *load, env=server_environment(**images.search_paths(images.node_files())))


def _start_kubelet(node: Node, inside: Command) -> Server:
    options = {"config": node_config.kubelet(node.folder), "kubeconfig": node.lab_kubeconfig, "node-ip": node.address}
    return Server(node.folder, "kubelet").start([*inside, programs.program("kubelet"), *flags(dict(options))])


def _takes_pods(node: Node) -> bool:
    found = node.get("/api/v1/nodes/node")
    if not found or found["spec"].get("taints"):
        return False
    return any(state["type"] == "Ready" and state["status"] == "True" for state in found["status"]["conditions"])
