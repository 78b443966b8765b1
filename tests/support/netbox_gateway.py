"""A proxy that alters what passes between Berth and NetBox, as a gateway or another NetBox release would."""

import json

from tests.support.proxy import Proxy, _Handler

JSON = ("Content-Type", "application/json")


class Gateway(Proxy):
    """`answer(request)` may give (status, headers, body), which is then sent in NetBox's place.

    A body that is not bytes is an iterator of chunks. With `version`, NetBox seems to be that release and gets no
    If-Match. Headers named in `dropped` are left out of NetBox's answers.
    """

    def __init__(self, netbox, answer=lambda request: None, version=None, dropped=(), **hooks):
        super().__init__(netbox, **hooks)
        self.answer, self.version, self.dropped = answer, version, dropped
        self._server.RequestHandlerClass = _Altering


class _Altering(_Handler):
    def pass_on(self, request, body):
        if self.proxy.version:
            del self.headers["If-Match"]
        made = self.proxy.answer(request)
        if made is None:
            super().pass_on(request, body)
            return
        request.status, headers, content = made
        if isinstance(content, bytes):
            super().reply(request.status, headers, content)
            return
        super().reply(request.status, headers, None)
        for chunk in content:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))

    def reply(self, status, headers, content):
        changed = {"API-Version": self.proxy.version} if self.proxy.version else {}
        kept = [(name, changed.get(name, value)) for name, value in headers if name not in self.proxy.dropped]
        super().reply(status, kept, content)


def as_netbox(status, body):
    """An answer that bears NetBox's header."""
    return status, [JSON, ("API-Version", "4.7")], json.dumps(body).encode()
