"""In every row of the Argo CD and memcached tables, check mode predicts the writes of the real run."""

import pytest

from tests.support.plan_tables import Row
from tests.support.renewal_plans import Registration, Set
from tests.unit.argocd import test_registration_plans, test_token_renewals
from tests.unit.memcached import test_memcached_certificate_plans, test_memcached_plans, test_memcached_renewals

TABLES = {
    Registration: (test_registration_plans, test_token_renewals),
    Set: (test_memcached_plans, test_memcached_certificate_plans, test_memcached_renewals),
}
ROWS = [
    pytest.param(scene, row, id=f"{scene.__name__}-{name}-{title}".replace(" ", "-"))
    for scene, modules in TABLES.items()
    for module in modules
    for name, rows in vars(module).items()
    if isinstance(rows, dict)
    for title, row in rows.items()
    if isinstance(row, Row)
]


def writes(outcome):
    """Each object with the names of its fields that change. Fresh keys and ids cannot be known before."""
    return [change.summary for change in outcome.changes]


def meets_refusal(scene):
    """A preview sends no write and tries no new token, so it cannot know of these."""
    target = getattr(scene, "target", None)
    return scene.cluster.forbidden or (target and (target.forbidden or not target.accepts_tokens))


@pytest.mark.parametrize(("make_scene", "row"), ROWS)
def test_a_preview_has_the_writes_of_the_real_run(make_scene, row):
    scene = make_scene()
    for event in row.given:
        event(scene)
    scene.mode["check"] = True
    scene.run(row.task)
    predicted = writes(scene.outcome)
    assert scene.log == []

    scene.mode["check"] = False
    scene.run(row.task)

    if meets_refusal(scene):
        assert predicted, "The preview must show the write that is then refused."
    else:
        assert writes(scene.outcome) == predicted
