"""The Argo CD and memcached tables, for runs in another mode: renewals only, a saved plan, or a preview."""

from dataclasses import replace
from functools import partial
from unittest.mock import patch

from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from tests.support import argocd_plans, plan_tables
from tests.support.memcached_plans import SetScene


class _InMode:
    def __init__(self, **mode):
        super().__init__()
        self.mode = mode

    def run(self, task):
        with patch.object(plan_tables, "Mode", partial(Mode, **self.mode)):
            super().run(task)


class Registration(_InMode, argocd_plans._ArgoCD):
    pass


class Set(_InMode, SetScene):
    pass


def maintaining(scene):
    """From now on, runs only renew."""
    scene.capability = replace(scene.capability, converge=scene.capability.maintain)


def in_full(scene):
    scene.capability = type(scene).capability


def plan_saved(scene):
    scene.mode["as_of"] = scene.now


def with_planned(**values):
    """The spec is bound to these values of a saved plan."""

    def event(scene):
        usual = scene.capability
        scene.capability = replace(usual, parse=lambda params: usual.as_planned(usual.parse(params), values))

    return event
