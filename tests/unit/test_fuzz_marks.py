"""Marks are stored where others can edit them. Any edit gives a mark, no mark or a named error."""

import json
from datetime import UTC, datetime

from ansible_collections.berth.infra.plugins.module_utils._argocd.note import Note
from ansible_collections.berth.infra.plugins.module_utils._core.kube import writes
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SERVICE
from ansible_collections.berth.infra.plugins.module_utils._core.kube.marks.ownership import Owner
from ansible_collections.berth.infra.plugins.module_utils._netbox.model import marks
from tests.support.fuzz import Fuzzer, attempt


def test_netboxs_comment_line():
    fuzzer, found = Fuzzer(1), set()
    line = "berth.infra: claim=a/b installation=default tenant=a preserve=true state=released set=tags,a%20b"
    for _ in range(3000):
        stored = fuzzer.stored(f"By hand.\r\n\r\n{line}", "a/b // text // managed by Berth")
        mark = marks.Mark.find(stored)
        found.add(mark is not None)
        assert isinstance(marks.comment_text(stored) + marks.description_text(stored) + str(mark), str)
        assert (marks.claim_in(stored) or "") in stored
    assert found == {True, False}


def test_kubernetes_marks():
    fuzzer, planned = Fuzzer(1), set()
    ref, owner, wanted = (
        SERVICE.ref("a", "b"),
        Owner("default", "ingress", "b", "a"),
        {"spec": {"ports": [{"port": 1}]}},
    )
    (created,) = writes.ensure(ref, wanted, None, owner)
    for _ in range(3000):
        live = json.loads(json.dumps(created.predicted))
        marked = live["metadata"][fuzzer.choice(["labels", "annotations"])]
        key = fuzzer.choice(list(marked))
        marked[key] = fuzzer.stored(marked[key], "[]", "1", '{"spec":[]}', '{"metadata":{"labels":{"a":{}}}}')
        plan = attempt(writes.ensure, ref, wanted, live, owner)
        planned.add(plan is not None)
        for step in plan or ():
            assert owner.owns(step.predicted) and step.predicted["spec"] == wanted["spec"]
    assert planned == {True, False}


def test_argo_cds_record():
    fuzzer, found = Fuzzer(1), set()
    sample = Note("abc", "kube-system", kubeconfig_secret=["a", "b", "c"], generation=1, renew_at="2026").dump()
    for _ in range(3000):
        key, value = fuzzer.choice(["holder", *vars(Note())]), fuzzer.choice([None, 1, True, "a", [1], ["a"], {}, [[]]])
        text = fuzzer.choice([fuzzer.stored(sample, "[]"), json.dumps(json.loads(sample) | {key: value})])
        record = Note.load(text)
        found.add(record is not None)
        if record:
            assert Note.load(record.dump()) == record and record.system_namespaces
            assert record.is_due(datetime.now(UTC)) in (True, False) and (record.source is None or record.source.secret)
    assert found == {True, False}
