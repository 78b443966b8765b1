"""A false that the server stores is a setting like any other."""

from ansible_collections.berth.infra.plugins.module_utils._memcached.kinds import STATEFUL_SET
from tests.support.memcached import Place


def test_removed_hardening_is_restored_once(management, namespace):
    place = Place(management, namespace, instances={"cache": {}})
    place.run()
    (name,) = place.names(STATEFUL_SET)
    wanted = place.get(STATEFUL_SET, name)["spec"]
    for field in ("containers/0/securityContext/allowPrivilegeEscalation", "automountServiceAccountToken"):
        removal = f'[{{"op": "remove", "path": "/spec/template/spec/{field}"}}]'
        management.kubectl("patch", "-n", namespace, f"statefulset/{name}", "--type=json", "-p", removal)
        assert place.run()["changed"]
        assert place.get(STATEFUL_SET, name)["spec"] == wanted
        assert not place.run()["changed"]
