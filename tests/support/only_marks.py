"""Compare two looks at a cluster or at NetBox, leaving out the marks that docs/how-to/adopt-a-fleet.md lists."""

import re
from copy import deepcopy

from tests.support.netbox import HASH

_OTHER_MARKS = ("clusterctl.cluster.x-k8s.io/move", "managed-by")
_MARK_LINE = re.compile(r"^berth\.infra: claim=.*$", re.MULTILINE)
_OPERATORS_SIGNATURE = re.compile(r"// managed by netbox-operator.*$")
_BERTHS_FRAME = re.compile(r"[a-z0-9-]+/[a-z0-9.-]+ //(?: (.*) //)? managed by Berth")


def _without_marks(pairs):
    return {
        key: value for key, value in pairs.items() if not key.startswith("berth.infra/") and key not in _OTHER_MARKS
    }


def plain_object(obj):
    obj = deepcopy(obj)
    metadata = obj["metadata"]
    for key in ("resourceVersion", "managedFields"):
        metadata.pop(key, None)
    for key in ("labels", "annotations"):
        metadata[key] = _without_marks(metadata.get(key, {}))
    metadata["labels"].pop("kubernetes.io/legacy-token-last-used", None)  # The API server notes a token's use.
    if "addressRef" in obj.get("status", {}):
        obj["status"].pop("conditions", None)  # The provider writes none, and Berth says that the claim is ready.
    return obj


def plain_record(row):
    row = {key: value for key, value in row.items() if key != "last_updated"}
    row["comments"] = _OPERATORS_SIGNATURE.sub("", _MARK_LINE.sub("", row["comments"])).strip()
    row["custom_fields"] = {key: value for key, value in row["custom_fields"].items() if key != HASH}
    if framed := _BERTHS_FRAME.fullmatch(row["description"]):
        row["description"] = framed[1] or ""
    return row


def differences(before, after, plain):
    """Both versions of each thing that differs by more than marks, or that is on one side only."""
    pairs = {key: [plain(side[key]) if key in side else None for side in (before, after)] for key in before | after}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}
