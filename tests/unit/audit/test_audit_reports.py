"""The table and the files."""

import json
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from ansible_collections.berth.infra.plugins.module_utils._audit import metrics, page, reports
from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError
from tests.support.audit import MARKUP, clean, troubled


def test_users_text_stays_text():
    audit = troubled()
    assert all(line.isprintable() for line in reports.table(audit).split("\n"))
    assert len(reports.table(audit).splitlines()) == len(audit.findings) + 4
    assert MARKUP in json.loads(reports.document(audit))["tenants"]
    samples = [sample for family in text_string_to_metric_families(metrics.render(audit)) for sample in family.samples]
    assert [sample.value for sample in samples if sample.labels.get("tenant") == MARKUP] == [1]
    assert "<i id" not in page.render(audit)


def test_a_thousand_tenants_leave_the_table_and_the_summary_short():
    audit = troubled(more=1000)
    assert len(reports.table(audit).splitlines()) < 20
    assert "and 993 more" in reports.table(audit)
    assert len(json.dumps(reports.summary(audit))) < 500
    assert len(page.render(audit)) < 2_500_000


def test_a_write_that_fails_leaves_the_earlier_report_whole(tmp_path, monkeypatch):
    reports.write(clean(tmp_path))
    before = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert sorted(before) == ["audit.html", "audit.json", "audit.prom"]

    def disk_fills_up(path, text, **_):
        path.write_bytes(text[:100].encode())
        if "DOCTYPE" in text:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", disk_fills_up)
    with pytest.raises(BerthError, match=r"No space left.*audit_report_dir"):
        reports.write(troubled(tmp_path))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == before


def test_a_folder_that_cannot_be_made_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BerthError, match="audit_report_dir"):
        reports.prepare(tmp_path / "file")
