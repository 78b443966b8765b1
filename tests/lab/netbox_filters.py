# mypy: disable-error-code="import-not-found,import-untyped"
"""Spare NetBox the filters that a request does not use. It runs under NetBox's interpreter.

For each list, NetBox builds, copies and validates several hundred filters, which is most of its time. A filter with
no value selects everything, so the answers stay the same. Nothing that writes or locks is touched.
"""

import functools

from django_filters.filterset import BaseFilterSet as DjangoFilterSet
from netbox.filtersets import BaseFilterSet as NetBoxFilterSet


def skip_unused_filters() -> None:
    NetBoxFilterSet.get_filters = classmethod(functools.cache(NetBoxFilterSet.get_filters.__func__))
    set_up = DjangoFilterSet.__init__

    def set_up_the_named(self, data=None, *args, **kwargs):
        if data is not None:
            self.base_filters = {name: each for name, each in self.base_filters.items() if name in data}
        set_up(self, data, *args, **kwargs)

    DjangoFilterSet.__init__ = set_up_the_named
