"""Berth fills in simple templates itself. On the oldest and the newest ansible-core, that gives what Ansible would."""

import json

import pytest

VARIABLES = """
all:
  hosts:
    acme:
      word: acme
      cidr: 10.20.0.0/22
      v6: "2001:db8::/64"
      number: 28
      digits: "28"
      truth: "True"
      listed: "[1, 2]"
      empty: ""
      nothing: null
      nested: "{{ word }}-inner"
      sealed: !unsafe "{{ word }}"
      cases:
        - plain text with ${a.reference}
        - "{{ inventory_hostname }}-kubeconfig"
        - {names: ["{{word}}", "{{ cidr }}"], port: 443, on: true, none: null, "{{ word }}": key}
        - "{{ v6 }}"
        - "{{ word }}.k8s.example.test:443"
        - "{{ number }}"
        - "{{ digits }}"
        - "{{ truth }}"
        - "{{ listed }}"
        - "{{ empty }}"
        - "x{{ nothing }}"
        - "{{ nested }}"
        - "{{ sealed }}"
        - !unsafe "{{ word }}"
        - "{{ word | upper }}"
        - "{{ word }}{# comment #}"
        - "{{ word }}\\n"
"""
COMPARE = """
import json

from ansible.plugins.action import ActionBase
from ansible_collections.berth.infra.plugins.plugin_utils import _substitution
from ansible_collections.berth.infra.plugins.plugin_utils._local_action import plain


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        pairs = {}
        for number, case in enumerate(task_vars["cases"]):
            try:
                ours = _substitution.filled(case, task_vars)
            except _substitution.NeedsJinja:
                continue
            pairs[number] = [plain(ours, "ours"), plain(self._templar.template(case), "theirs")]
        with open(self._task.args["out"], "w") as file:
            json.dump(pairs, file)
        return {}
"""


@pytest.mark.parametrize("native", ["false", "true"])
def test_what_berth_fills_in_is_what_ansible_would(ansible, tmp_path, native):
    (tmp_path / "action_plugins").mkdir()
    (tmp_path / "action_plugins/compare.py").write_text(COMPARE)
    (tmp_path / "inventory.yml").write_text(VARIABLES)
    play = {"hosts": "all", "connection": "local", "gather_facts": False}
    (tmp_path / "play.yml").write_text(json.dumps([play | {"tasks": [{"compare": {"out": str(tmp_path / "out")}}]}]))
    ansible.output("playbook", "play.yml", "-i", "inventory.yml", cwd=tmp_path, env={"ANSIBLE_JINJA2_NATIVE": native})
    pairs = json.loads((tmp_path / "out").read_text())
    assert list(pairs) == ["0", "1", "2", "3", "4"]
    assert [ours for ours, _ in pairs.values()] == [theirs for _, theirs in pairs.values()]
