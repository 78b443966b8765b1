"""Time a playbook, with its requests and the memory of its whole process tree."""

import compileall
import os
import resource
import statistics
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from tests.integration.install.environments import libraries
from tests.lab import Lab, netbox_server, programs
from tests.lab.common import CHECKOUT, home_folder, run
from tests.support.playbook import family, start_playbook

PEERS = ("netbox/netbox", "kubernetes/core", "community/crypto", "ansible/utils")
NEWEST = "BERTH_BENCH_NEWEST_ANSIBLE"
WARM_UP = 100  # Requests, each on a connection of its own, so that every worker gets some.


@dataclass(frozen=True)
class Cost:
    seconds: float
    objects: int
    requests: int
    writes: int
    mebibytes: float = 0
    output: str = field(default="", repr=False)
    cpu: float = 0
    """Seconds of processor time in ansible-playbook and its workers, its start included."""
    machine_cpu: float = 0
    """The same for the whole machine, and so with the servers'."""

    @property
    def each(self):
        return self.seconds / self.objects


def _install_peers(prefix):
    pins = programs.PINS / "peers.txt"
    run(
        sys.executable,
        "-m",
        "uv",
        "pip",
        "install",
        "--python",
        sys.executable,
        "--no-deps",
        "--target",
        prefix,
        "-r",
        pins,
    )


def _memory(pid):
    """Proportional set sizes add up without counting the pages that forked workers share twice."""
    total = 0
    for member in family(pid):
        with suppress(OSError, IndexError):
            total += int(Path(f"/proc/{member}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return total / 1024


def _cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _cpu_of_machine():
    """Without this process, which reads the servers' logs."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK") - time.process_time()


def _warm_up(netbox):
    """Each of NetBox's workers stalls on its first requests, which would count against whoever is measured first."""
    for _ in range(WARM_UP):
        netbox.send("GET", "ipam/ip-addresses/", None, {"Connection": "close"})


class Bench:
    def __init__(self, lab):
        self.lab = lab
        self.servers = (lab.netbox, lab.management, lab.tenants["a"])
        peers = programs.installed("peers", _install_peers)
        for folder in (*(peers / "ansible_collections" / name for name in PEERS), CHECKOUT / ".dev"):
            compileall.compile_dir(folder, quiet=2)
        self.environment = {"PYTHONPATH": peers, "PYTHONDONTWRITEBYTECODE": None, "ANSIBLE_PIPELINING": "true"}
        self.python = sys.executable
        if os.environ.get(NEWEST):
            self.python = libraries("newest")
            self.environment |= {
                "ANSIBLE_COLLECTIONS_PATH": CHECKOUT / ".dev",
                "ANSIBLE_PYTHON_INTERPRETER": self.python,
            }
        _warm_up(lab.netbox)
        self.start = 0
        self.start = statistics.median(self.playbook([{"meta": "noop"}], 1).seconds for _ in range(5))

    def counted(self, work, objects):
        """The cost of a function that talks to the lab's servers."""
        marks = [server.mark() for server in self.servers]
        began = time.monotonic()
        work()
        seconds = time.monotonic() - began
        requests = [
            r for server, mark in zip(self.servers, marks, strict=True) for r in server.requests(since=mark, agent="")
        ]
        requests = [request for request in requests if request.user != "system:apiserver"]
        return Cost(seconds, objects, len(requests), sum(request.method != "GET" for request in requests))

    def playbook(self, playbook, objects, inventory=None, extra_vars=None, args=(), env=None):
        """The cost of a playbook, without that of starting ansible-playbook."""
        peak, done, ran = [0.0], threading.Event(), {}

        def sample(pid):
            while not done.wait(0.5):
                peak.append(_memory(pid))

        def work():
            with start_playbook(
                self.lab, playbook, inventory, extra_vars, args, self.environment | (env or {}), self.python
            ) as running:
                began = time.monotonic()
                threading.Thread(target=sample, args=[running.process.pid], daemon=True).start()
                running.process.wait()
                ran.update(seconds=time.monotonic() - began, result=running.wait())
                done.set()

        cpu, machine_cpu = _cpu_of_children(), _cpu_of_machine()
        cost = self.counted(work, objects)
        cpu, machine_cpu = _cpu_of_children() - cpu, _cpu_of_machine() - machine_cpu
        if ran["result"].rc:
            sys.exit(f"A benchmark's playbook failed:\n{ran['result'].output[-6000:]}")
        seconds, output = ran["seconds"] - self.start, ran["result"].output
        return Cost(seconds, objects, cost.requests, cost.writes, max(peak), output, cpu, machine_cpu)

    def twice(self, *args, **options):
        """A first run and a rerun."""
        return self.playbook(*args, **options), self.playbook(*args, **options)


@contextmanager
def on_empty_lab():
    """A bench on a lab of its own, which is discarded afterwards. Its NetBox is as slow as a user's."""
    os.environ[netbox_server.STOCK] = "1"
    home = home_folder().with_name(f"{home_folder().name}-bench")
    Lab(home).down()
    try:
        bench = Bench(Lab.up(home=home))
        bench.playbook("berth.infra.setup", 1)
        yield bench
    finally:
        Lab(home).down()
