"""Helpers that tests share."""

import time


def eventually(predicate, timeout=120, interval=0.2, message=None):
    """Return the predicate's first true value. An AssertionError inside it counts as "not yet"."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            result = predicate()
            assert result, message or f"{getattr(predicate, '__qualname__', predicate)} still gives {result!r}"
            return result
        except AssertionError as error:
            if time.monotonic() > deadline:
                error.add_note(f"Gave up after {timeout} s.")
                raise
        time.sleep(interval)
