"""Figures beside their targets."""

from dataclasses import dataclass

from tests.benchmarks.measure import Cost

RUNS = ("first run", "rerun")


def _verdict(met):
    return "met" if met else "MISSED"


def _cost(cost):
    memory = f", {cost.mebibytes:.0f} MiB" if cost.mebibytes else ""
    counts = f"{cost.objects} objects, {cost.requests} requests, {cost.writes} writes"
    return f"{cost.each * 1000:.1f} ms each ({counts}{memory})"


@dataclass(frozen=True)
class Comparison:
    title: str
    peer: tuple[Cost, Cost]
    berth: tuple[Cost, Cost]
    targets: tuple[int, int]
    floor: Cost | None = None

    def lines(self):
        yield self.title
        for run, peer, berth, target in zip(RUNS, self.peer, self.berth, self.targets, strict=True):
            ratio = peer.each / berth.each
            yield f"  {run}: {ratio:.1f}x faster, target {target}x: {_verdict(ratio >= target)}"
            yield f"    peer   {_cost(peer)}"
            yield f"    Berth  {_cost(berth)}"
        if self.floor:
            ratio = self.berth[0].each / self.floor.each
            yield f"  first run against the floor: {ratio:.2f}x, limit 2x: {_verdict(ratio <= 2)}"
            yield f"    floor  {_cost(self.floor)}"


@dataclass(frozen=True)
class Gain:
    title: str
    then: Cost
    now: Cost
    target: float

    def lines(self):
        ratio = self.then.seconds / self.now.seconds
        times = f"{self.then.seconds:.1f} to {self.now.seconds:.1f} s, {self.now.mebibytes:.0f} MiB"
        yield f"{self.title}: {ratio:.2f}x faster ({times}), target {self.target}x: {_verdict(ratio >= self.target)}"


@dataclass(frozen=True)
class Figure:
    title: str
    value: float
    unit: str
    limit: float
    digits: int = 1

    def lines(self):
        value = f"{self.value:.{self.digits}f}{self.unit}"
        yield f"{self.title}: {value}, limit {self.limit}: {_verdict(self.value <= self.limit)}"
