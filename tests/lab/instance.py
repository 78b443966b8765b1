"""One lab: bring it up, find it again, lend extra servers, take it down."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path

from tests.lab import control_plane, environment, netbox_server, networks, postgresql, programs, scratch
from tests.lab.cluster import Cluster
from tests.lab.common import LabError, home_folder, locked, run, say, server_environment
from tests.lab.netbox import NetBox
from tests.lab.node import Node, running_node
from tests.lab.processes import Server, free_port, listening, stop_all

CLUSTERS = {"management": control_plane.HOUSEKEEPING, "a": control_plane.TOKENS, "b": ()}
PARTS = ("kubernetes", "netbox")


class Lab:
    def __init__(self, home: Path | None = None) -> None:
        self.home = home or home_folder()
        self._kubernetes = self.home / "kubernetes"

    @classmethod
    def up(cls, netbox: bool = True, home: Path | None = None) -> "Lab":
        """Return the running lab, first starting whatever is missing."""
        lab = cls(home)
        lab._claim_home()
        scratch.sweep(lab.home)
        with ThreadPoolExecutor(1) as pool:
            other = pool.submit(lab._ensure, "kubernetes", _start_kubernetes, _wait_for_kubernetes)
            if netbox:
                lab._ensure("netbox", netbox_server.start, netbox_server.wait_ready)
            other.result()
        return lab

    def down(self) -> None:
        """Stop every server and discard the data. The cache stays."""
        if not (self.home / ".berth-lab").exists():
            return
        with locked(self.home / "netbox.lock"), locked(self.home / "kubernetes.lock"):
            for folder in (*self.home.glob("scratch/*"), *(self.home / part for part in PARTS)):
                _discard(folder)
            (self.home / "networks.json").unlink(missing_ok=True)

    def servers(self, part: str) -> list[Server]:
        return Server.under(self.home / part)

    def running(self, part: str = "kubernetes") -> bool:
        return (self.home / part / "started").exists() and all(server.alive for server in self.servers(part))

    @cached_property
    def management(self) -> Cluster:
        return Cluster(self._folder("kubernetes") / "management")

    @cached_property
    def tenants(self) -> dict[str, Cluster]:
        return {name: Cluster(self._folder("kubernetes") / name) for name in ("a", "b")}

    @cached_property
    def netbox(self) -> NetBox:
        return NetBox(self._folder("netbox"))

    @cached_property
    def traefik_port(self) -> int:
        return int((self._folder("kubernetes") / "traefik.port").read_text())

    def bin(self, name: str) -> Path:
        return programs.program(name)

    def network(self, length: int = 24, version: int | None = None) -> str:
        """A CIDR that this lab has never given out. A length above 32 implies IPv6."""
        return networks.allocate(self.home / "networks.json", length, version or (6 if length > 32 else 4))

    def variables(self) -> dict[str, str]:
        """The variables that point a program at this lab."""
        path = [str(Path(sys.executable).parent), str(self._kubernetes / "bin"), *os.get_exec_path()]
        found = {
            "PATH": os.pathsep.join(dict.fromkeys(path)),
            "KUBECONFIG": str(self.management.kubeconfig),
            "BERTH_LAB_HOME": str(self.home),
            "BERTH_LAB_TRAEFIK_PORT": str(self.traefik_port),
        }
        for name, tenant in self.tenants.items():
            found[f"BERTH_LAB_TENANT_{name.upper()}_KUBECONFIG"] = str(tenant.kubeconfig)
            found[f"BERTH_LAB_TENANT_{name.upper()}_PORT"] = str(tenant.port)
        if self.running("netbox"):
            found |= {"NETBOX_URL": self.netbox.url, "NETBOX_TOKEN": self.netbox.token}
        return found

    def environment(self) -> dict[str, str]:
        """A whole environment for a child process."""
        unwanted = environment.unwanted()
        return {name: value for name, value in os.environ.items() if name not in unwanted} | self.variables()

    @contextmanager
    def scratch_cluster(self, controllers: bool = True) -> Iterator[Cluster]:
        """An empty API server, for tests that change what the whole cluster shares."""
        etcd = (self._folder("kubernetes") / "etcd.url").read_text()
        with scratch.scratch_folder(self.home, "cluster") as folder:
            try:
                cluster = control_plane.start_api_server(folder, etcd)
                _finish(cluster, control_plane.HOUSEKEEPING if controllers else ())
                yield cluster
            finally:
                stop_all(folder)
                forget = (f"--endpoints={etcd}", "del", "--prefix", f"/{folder.name}/", "--command-timeout=120s")
                run(self.bin("etcdctl"), *forget, env=server_environment())

    @contextmanager
    def traefik(self, cluster: Cluster, providers: Sequence[str] | str = ("nginx",)) -> Iterator[int]:
        """Give the port of a further Traefik. Install the definitions that `crd` or `gateway` need first."""
        with scratch.scratch_folder(self.home, "traefik") as folder:
            port, names = free_port(), [providers] if isinstance(providers, str) else providers
            control_plane.start_traefik(folder, cluster, names, port).wait_until(lambda: listening(port))
            yield port

    @contextmanager
    def doors(self, cluster: Cluster, n: int) -> Iterator[list[str]]:
        """Give n different URLs that all reach one API server."""
        with scratch.scratch_folder(self.home, "doors") as folder:
            ports = scratch.start_forwarder(folder, "127.0.0.1", cluster.port, [0] * n)
            yield [f"https://127.0.0.1:{port}" for port in ports]

    def node(self) -> AbstractContextManager[Node]:
        """A separate cluster that runs pods. It needs root."""
        return running_node(self.home)

    def _folder(self, part: str) -> Path:
        if not (self.home / part / "started").exists():
            raise LabError(f"the lab's {part} part is not up; run `python -m tests.lab up`")
        return self.home / part

    def _claim_home(self) -> None:
        """Folders in here get deleted, so never move into one that holds somebody's files."""
        self.home.mkdir(parents=True, exist_ok=True)
        marker = self.home / ".berth-lab"
        if any(self.home.iterdir()) and not marker.exists():
            raise LabError(f"{self.home} holds other files; set BERTH_LAB_HOME to a new or empty folder")
        marker.touch()
        self.home.chmod(0o700)

    def _ensure(self, part: str, start: Callable[[Path], None], wait: Callable[[Path], None]) -> None:
        folder = self.home / part
        with locked(self.home / f"{part}.lock", None if self.running(part) else f"waiting for {part} to be started"):
            if self.running(part):
                return
            if (folder / "started").exists() and any(server.alive for server in self.servers(part)):
                _revive(self.servers(part))
                wait(folder)
                return
            # Nothing here is flushed to disk, so data that no server has held on to cannot be trusted.
            _discard(folder)
            folder.mkdir()
            try:
                start(folder)
                wait(folder)
            except BaseException:
                stop_all(folder)
                raise
            (folder / "started").touch()


def _revive(servers: list[Server]) -> None:
    for server in servers:
        if not server.alive:
            say(f"restarting {server.folder.name}/{server.name}")
            server.restart()


def _discard(folder: Path) -> None:
    stop_all(folder)
    postgresql.discard(folder)
    scratch.discard(folder)


def _finish(cluster: Cluster, controllers: Sequence[str]) -> None:
    control_plane.wait_ready(cluster)
    if controllers:
        control_plane.start_controllers(cluster, controllers)


def _start_kubernetes(folder: Path) -> None:
    (folder / "bin").mkdir()
    (folder / "bin/kubectl").symlink_to(programs.program("kubectl"))
    say("starting etcd, three API servers and Traefik")
    (folder / "etcd.url").write_text(etcd := control_plane.start_etcd(folder))
    clusters = [control_plane.start_api_server(folder / name, etcd) for name in CLUSTERS]
    with ThreadPoolExecutor() as pool:
        list(pool.map(_finish, clusters, CLUSTERS.values()))
    (folder / "traefik.port").write_text(str(port := free_port()))
    control_plane.start_traefik(folder, clusters[0], ["nginx"], port)


def _wait_for_kubernetes(folder: Path) -> None:
    for name in CLUSTERS:
        control_plane.wait_ready(Cluster(folder / name))
    Server(folder, "traefik").wait_until(lambda: listening(int((folder / "traefik.port").read_text())))
