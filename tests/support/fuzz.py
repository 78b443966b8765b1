"""Seeded generators of odd input, for the property tests of Berth's parsers."""

import copy
import datetime
import random

from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError
from ansible_collections.berth.infra.plugins.module_utils._core.task.redaction import Secrets

SECRET = "9fK2xQ7mZ4vB8nW1cR5t"
_FRAGMENTS = [
    *" \t\n\r\0-/:.,%*&!|>'\"\\[]{}#@=~?\u00b2\u0663\u0141\u2028\ud800\U0001f600",
    *("::", "..", "0x", "1e999", "-1", "0", "00", "128", "129", "255", "4294967296", "9" * 5000, "nan", "inf", "true"),
    *("!!int ", "!!bool ", "!!timestamp ", "!!binary ", "!!set ", "<<: ", "&a ", "*a", "- ", ": ", "[" * 2000),
]
_ATOMS = [None, True, False, 0, -1, 1, 33, 2**31, 2**64, 10**5000, 1.5, float("nan"), float("inf"), b"\xff", "", "a"]
_ATOMS += [datetime.date(2026, 1, 1), "x" * 70_000, f"a netbox_token:{SECRET}"]
_KEYS = ["name", "a", "", 1, None, 1.5, True, datetime.date(2026, 1, 1), f"api_key:{SECRET}"]


class Fuzzer(random.Random):
    def text(self, *samples):
        """One of the samples, with a few edits."""
        text = self.choice(samples)
        for _ in range(self.randint(0, 3)):
            start = self.randint(0, len(text))
            insert = self.choice(["", self.choice(_FRAGMENTS), self.choice(samples)])
            text = text[:start] + insert + text[start + self.choice([0, 0, 1, 3]) :]
        return text

    def stored(self, *samples):
        """Like `text`, as a server can store it: valid Unicode."""
        return self.text(*samples).encode(errors="replace").decode()

    def value(self, depth=2):
        """Anything that YAML can deliver."""
        match self.randrange(6 if depth else 4):
            case 0 | 1:
                return self.choice(_ATOMS)
            case 2 | 3:
                return self.text("a", "10.0.0.0/24", "{a: b}", "[a]", "1")
            case 4:
                return [self.value(depth - 1) for _ in range(self.randint(0, 2))]
        return {self.choice(_KEYS): self.value(depth - 1) for _ in range(self.randint(0, 2))}

    def edited(self, document):
        """A copy in which one place, at any depth, is changed, removed or added."""
        root = place = copy.deepcopy(document)
        while True:
            key = self.choice(list(place) if isinstance(place, dict) else range(len(place)))
            if not (isinstance(place[key], dict | list) and place[key]) or self.random() < 0.2:
                break
            place = place[key]
        choice = self.random()
        if choice < 0.1:
            del place[key]
        elif choice < 0.2 and isinstance(place, dict):
            place[self.choice(_KEYS)] = self.value()
        elif choice < 0.6 and isinstance(place[key], str) and SECRET not in place[key]:
            place[key] = self.text(place[key])
        else:
            place[key] = self.value()
        return root


def attempt(parse, *args):
    """The value, or None after a named error that is fit to print. Any other exception fails the test."""
    try:
        return parse(*args)
    except BerthError as error:
        reason, shown = error.reason, Secrets().scrub(error.msg)
    assert reason != "InternalError" and SECRET not in shown, shown
    assert len(shown.encode()) < 10_000, shown[:200]
    return None
