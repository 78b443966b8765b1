import subprocess

import pytest

from ansible_collections.berth.infra.plugins.module_utils._audit import metrics
from tests.support.audit import clean, troubled


@pytest.mark.parametrize("make", [clean, troubled])
def test_promtool_finds_no_fault(make, monitoring):
    command = [monitoring("promtool"), "check", "metrics"]
    checked = subprocess.run(command, input=metrics.render(make()), text=True, capture_output=True)
    assert (checked.returncode, checked.stderr) == (0, "")
