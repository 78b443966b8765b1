"""The form of the lines for -vvv, and the decisions that are traced before and after the driver."""

from ansible_collections.berth.infra.plugins.module_utils._core.engine.capability import ITEM_OPTIONS, Capability
from ansible_collections.berth.infra.plugins.module_utils._core.engine.outcome import Outcome
from ansible_collections.berth.infra.plugins.module_utils._core.errors import Waiting
from ansible_collections.berth.infra.plugins.module_utils._core.reasons import Reason
from ansible_collections.berth.infra.plugins.module_utils._core.task import trace
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.module_utils._core.task.module import Module

NEVER_READY = Capability(
    plural="things",
    options=ITEM_OPTIONS,
    required=("name",),
    parse=lambda params: params["name"],
    identity=lambda name: f"Thing {name}",
    converge=lambda context, specs: [Outcome.of(Waiting(Reason.TERMINATING, "It is going."))] * len(specs),
    returns=(),
    owned=lambda context: [],
)


def traced(*things):
    lines = []
    Module.of(NEVER_READY, {}).execute({"things": list(things)}, Mode(trace=lines.append))
    return lines


def test_a_line_is_one_short_line_whatever_a_server_said():
    assert trace.line("no\nberth: forged\x1b[2J\ud800") == "no berth: forged [2J "
    shown = trace.line(f"GET /{'x' * 10**6}: 200")
    assert len(shown) == 1000 and shown.startswith("GET /x") and shown.endswith("x: 200")


def test_a_line_names_its_subject():
    with trace.about("Ingress a/b"):
        assert trace.line("GET /") == "Ingress a/b: GET /"
    assert trace.line("GET /") == "GET /"


def test_a_shipped_module_keeps_its_first_and_last_lines():
    recorder = trace.Recorder()
    for number in range(5000):
        recorder.add(str(number))
    assert recorder.lines[999:1002] == ["999", "... 3,000 lines are left out ...", "4000"]
    assert len(recorder.lines) == 2001


def test_items_that_are_refused_before_any_request():
    wrong, *twins = traced({"name": "a", "part_of": "acme", "state": "gone"}, {"name": "b"}, {"name": "b"})
    assert wrong.startswith("a of tenant acme: not served: failed (InvalidInput) state cannot be 'gone'.")
    assert twins == ["b: not served: failed (Duplicate) Thing b is listed 2 times. Keep one."] * 2


def test_waiting():
    first, *_, last = traced({"name": "a", "wait": True, "wait_timeout": 1})
    assert first.startswith("Thing a: after ") and first.endswith(" of 1 s: waiting (Terminating) It is going.")
    assert last.endswith("failed (WaitTimeout) Still waiting after 1 s: It is going.")
