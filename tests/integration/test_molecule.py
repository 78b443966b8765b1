import subprocess

import pytest

from tests.lab.common import CHECKOUT

SCENARIOS = sorted(path.parent.name for path in CHECKOUT.glob("extensions/molecule/*/molecule.yml"))


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_scenario_converges_is_idempotent_and_verifies(prepared, scenario, tmp_path):
    environment = prepared.environment() | {"MOLECULE_EPHEMERAL_DIRECTORY": str(tmp_path), "NO_COLOR": "1"}
    command = ["molecule", "test", "--scenario-name", scenario]
    done = subprocess.run(
        command, cwd=CHECKOUT, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "idempotence" in done.stdout + done.stderr
