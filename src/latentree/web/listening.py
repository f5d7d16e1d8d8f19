"""Take a port. This is quick to import, so that a port in use is refused before any slow work."""

import errno
import socket
from contextlib import suppress

from latentree.errors import InputError, whole_number

LOOPBACK = "127.0.0.1"
# A browser keeps an unsent answer by port, so a restart should come back to the same one.
USUAL_PORTS = range(8642, 8652)


def listen(port: int | None) -> socket.socket:
    if port is None:
        for usual in USUAL_PORTS:
            with suppress(OSError):
                return _bind(usual)
    try:
        return _bind(whole_number(port or 0, "The port", 0, 65_535))
    except OSError as error:
        fault = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error})"
        raise InputError(f"Port {port or 0} {fault}.", code="port") from error


def _bind(port: int) -> socket.socket:
    listener = socket.create_server((LOOPBACK, port))
    # Connections inherit this. Without it, each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
