"""What a set makes of a conflict, a lost reply and check mode."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.engine import driver
from ansible_collections.berth.infra.plugins.module_utils._core.errors import RequestFailed
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Context
from tests.support.memcached_plans import BUNDLE, CA, SERVER, SetScene
from tests.support.plan_tables import ADOPT, exists, later, ran

TLS = {"tls": {"enabled": True}}


@pytest.fixture
def scene(monkeypatch):
    monkeypatch.setattr(driver, "back_off", lambda attempt: 0)
    return SetScene()


def once(cluster, method, replacement):
    """The next call of the cluster's method goes to ``replacement``, with the real call as its argument."""

    def intercepted(*args, **options):
        delattr(cluster, method)
        return replacement(lambda: getattr(cluster, method)(*args, **options))

    setattr(cluster, method, intercepted)


def fail(status):
    raise RequestFailed(status, f"The answer is {status}.")


def test_after_a_conflict_the_certificate_comes_from_the_rivals_ca(scene):
    rival = SetScene()
    rival.run(TLS)

    def lose_the_race(create):
        scene.cluster.objects[CA] = rival.cluster.objects[CA]
        fail(409)

    once(scene.cluster, "create", lose_the_race)
    scene.run(TLS)
    assert [write.name for write in scene.log][:2] == [BUNDLE, SERVER]
    assert scene.certificates(SERVER)[0].issuer == rival.certificates(CA)[0].subject


def test_an_adoption_whose_reply_is_lost_is_still_a_change_and_a_warning(scene):
    exists("Service a", {"spec": {"clusterIP": "None", "selector": {"app": "a"}, "ports": [{"port": 1}]}})(scene)
    once(scene.cluster, "patch", lambda patch: patch() and fail(0))
    scene.run(ADOPT)
    assert len(scene.outcome.changes) == 3
    assert scene.outcome.warnings == ("Adopting Service acme/a replaces or removes its spec.ports.",)


def test_a_set_that_cannot_be_read_again_still_describes_its_instances(scene):
    def conflict_then_outage(create):
        scene.cluster.list_in = lambda *args, **options: fail(503)
        fail(409)

    once(scene.cluster, "create", conflict_then_outage)
    scene.run({})
    assert (scene.outcome.reason, scene.outcome.msg) == ("ServerError", "The answer is 503.")
    assert scene.servers == ["a-0.a.acme.svc:11211"]


def test_check_mode_gives_the_expiry_of_what_is_stored(scene, monkeypatch):
    ran(**TLS)(scene)
    stored = scene.fact("certificates_expire_at")
    later(days=300)(scene)
    monkeypatch.setattr(Context, "check", True)
    scene.run(TLS)
    assert scene.outcome.changes and scene.log == []
    assert scene.fact("certificates_expire_at") == stored
