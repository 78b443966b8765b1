"""The driver, on a server that is a dictionary."""

from dataclasses import dataclass

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.engine import driver
from ansible_collections.berth.infra.plugins.module_utils._core.engine.bulk import BulkRead, BulkWrite
from ansible_collections.berth.infra.plugins.module_utils._core.engine.job import Job
from ansible_collections.berth.infra.plugins.module_utils._core.engine.outcome import Change, Outcome
from ansible_collections.berth.infra.plugins.module_utils._core.engine.plan import PLAN_AGAIN, Note, Stale, Warn
from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError, RequestFailed
from ansible_collections.berth.infra.plugins.module_utils._core.reasons import Reason
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import COMMON_OPTIONS, Context, Mode
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate


class Server:
    """Each write meets the next fault: a status that it is refused with, or "lose"."""

    def __init__(self, *faults):
        self.names, self.faults, self.requests = set(), list(faults), []

    def add(self, *names):
        self.requests.append(names)
        fault = self.faults.pop(0) if self.faults else None
        if fault in (None, "lose"):
            self.names.update(names)
        if fault:
            raise RequestFailed(0 if fault == "lose" else fault, "It failed.")


@dataclass(frozen=True)
class Add:
    name: str

    def send(self, server):
        server.add(self.name)

    def predict(self, server):
        return None

    def describe(self):
        return Change(self.name, None, {"name": self.name})


class AddMany(Add, BulkWrite):
    rank = 2

    @classmethod
    def send_all(cls, server, writes):
        server.add(*(write.name for write in writes))
        return [None] * len(writes)


class Look(BulkRead):
    rank = 1

    @classmethod
    def fetch_all(cls, server, reads):
        return [None] * len(reads)


def add_if_missing(name, names):
    if name not in names:
        yield Add(name)
    return Outcome.ready()


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    made = []
    monkeypatch.setattr(driver, "back_off", lambda attempt: made.append(attempt) or 0)
    return made


def drive(server, planner=add_if_missing, titles="a", **mode):
    context = Context(validate(COMMON_OPTIONS, {"installation": "default"}), Mode(**mode))
    jobs = [Job(title, server) for title in titles]
    driver.drive(context, jobs, lambda pending: [(job, planner(job.title, set(server.names))) for job in pending])
    return [job.result for job in jobs]


@pytest.mark.parametrize(
    ("faults", "reason", "requests", "changes"),
    [
        pytest.param([], "Ready", 1, 1, id="no-fault"),
        pytest.param(["lose"], "Ready", 1, 1, id="a-lost-reply-is-looked-up-and-counts"),
        pytest.param([500], "Ready", 2, 1, id="a-write-that-was-not-made-counts-once"),
        pytest.param([500] * 9, "ServerError", 4, 0, id="the-last-try-is-looked-up-too"),
        pytest.param([500, 500, 500, "lose"], "Ready", 4, 1, id="the-last-try-may-have-worked"),
        pytest.param([409], "Ready", 2, 1, id="a-conflict-is-planned-anew"),
        pytest.param([409] * 99, "Conflict", 10, 0, id="conflicts-do-not-go-on-for-ever"),
        pytest.param([403], "Forbidden", 1, 0, id="a-refusal-is-final"),
    ],
)
def test_what_a_fault_leads_to(faults, reason, requests, changes):
    server = Server(*faults)
    (outcome,) = drive(server)
    assert (outcome.reason, len(server.requests), len(outcome.changes)) == (reason, requests, changes)


def test_pauses_grow_with_setbacks(pauses):
    drive(Server(409, 409, 409))
    assert pauses == [0, 1, 2]


def test_check_mode_sends_nothing_and_records_the_change():
    server = Server()
    (outcome,) = drive(server, check=True)
    assert (server.requests, [change.summary for change in outcome.changes]) == ([], ["create a"])


def test_a_planner_may_deal_with_a_refusal_and_its_warnings_stay():
    def planner(name, names):
        try:
            yield Add(name)
        except RequestFailed:
            yield Warn("Trying another.")
            yield Add("other")
        raise BerthError(Reason.IN_USE, "No.")

    (outcome,) = drive(Server(403), planner)
    assert (outcome.reason, outcome.warnings) == ("InUse", ("Trying another.",))
    assert [change.title for change in outcome.changes] == ["other"]


@pytest.mark.parametrize(("is_raised", "reason"), [(True, "InUse"), (False, "Contended")])
def test_a_plan_that_never_gets_anywhere_fails(is_raised, reason):
    def planner(name, names):
        yield Look()
        if is_raised:
            raise Stale(BerthError(Reason.IN_USE, "A rival."))
        return PLAN_AGAIN

    assert drive(Server(), planner)[0].reason == reason


def test_a_slower_plan_catches_up_and_shares_the_request():
    def planner(name, names):
        if name == "b":
            yield Look()
        yield AddMany(name)
        return Outcome.ready()

    server = Server()
    assert [len(outcome.changes) for outcome in drive(server, planner, "abc")] == [1, 1, 1]
    assert server.requests == [("a", "b", "c")]


def test_a_bug_in_reading_fails_only_the_job_that_meets_it():
    def planner(name, names):
        return {}[name] if name == "c" else add_if_missing(name, names)

    assert [outcome.reason for outcome in drive(Server(), planner, "abcd")] == [
        "Ready",
        "Ready",
        "InternalError",
        "Ready",
    ]


def test_the_trace_tells_each_decision():
    lines = []
    drive(Server(409), trace=lines.append)
    assert lines == ["a: reads again after Conflict: It failed.", "a: create a", "a: ready"]


def test_a_note_goes_only_to_the_trace():
    def planner(name, names):
        yield Note("has nothing to do")
        return Outcome.ready()

    lines = []
    assert drive(Server(), planner, trace=lines.append) == [Outcome.ready()]
    assert lines == ["a: has nothing to do", "a: ready"]
