"""A TCP forwarder in a process of its own: many loopback ports, one target."""

import asyncio
import ctypes
import json
import resource
import socket
import sys
from contextlib import suppress
from pathlib import Path

CLONE_NEWNET = 0x40000000


def enter_network(namespace: str) -> None:
    """Move the calling thread into a network namespace. Sockets stay in the one they were made in."""
    with open(namespace, "rb") as handle:
        if ctypes.CDLL(None, use_errno=True).setns(handle.fileno(), CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), f"cannot enter {namespace}")


async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    try:
        while data := await source.read(1 << 16):
            sink.write(data)
            await sink.drain()
        sink.write_eof()
    except OSError:
        sink.close()


async def serve(listeners: list[socket.socket], host: str, port: int) -> None:
    async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            far_reader, far_writer = await asyncio.open_connection(host, port)
            await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))
            far_writer.close()
        writer.close()

    servers = [await asyncio.start_server(join, sock=listener) for listener in listeners]
    await asyncio.gather(*(server.serve_forever() for server in servers))


def main(host: str, port: int, listen: list[int], report: str, namespace: str | None) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    listeners = [socket.create_server(("127.0.0.1", wanted)) for wanted in listen]
    if namespace:
        enter_network(namespace)
    partial = Path(f"{report}.partial")
    partial.write_text(json.dumps([listener.getsockname()[1] for listener in listeners]))
    partial.replace(report)
    asyncio.run(serve(listeners, host, port))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
