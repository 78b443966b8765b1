"""Colour the plan as Ansible colours diffs and results, if Ansible uses colour at all."""

from __future__ import annotations

from ansible import constants
from ansible.utils.color import stringc

from ..module_utils._tenants.plan.rows import Topic

_SETTINGS = {
    Topic.ADD: "COLOR_DIFF_ADD",
    Topic.CHANGE: "COLOR_CHANGED",
    Topic.REMOVE: "COLOR_DIFF_REMOVE",
    Topic.FAILED: "COLOR_ERROR",
    Topic.UNAPPLIED: "COLOR_SKIP",
    Topic.UNLISTED: "COLOR_WARN",
    Topic.WAITING: "COLOR_SKIP",
    Topic.ADOPT: "COLOR_CHANGED",
}


def paint(text: str, topic: Topic) -> str:
    return str(stringc(text, getattr(constants, _SETTINGS[topic])))
