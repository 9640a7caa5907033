"""Leads every Python connection to the gateway. Python loads this file as `sitecustomize`.

Proxy variables serve gRPC and programs such as curl. But aiohttp (which deferrable operators
use), urllib3 and smtplib ignore them, and httplib2 fails on them. So Python does not see them:
a look-up or a connection for an outside host asks the gateway for the loopback port that acts as
that host. This prevents accidents; it is no sandbox.

It runs in any Python that a task starts, so it keeps to cheap imports.
"""

from __future__ import annotations

import errno
import os
import socket
import subprocess

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

LOOPBACK = "127.0.0.1"

_getaddrinfo = socket.getaddrinfo
_connect = socket.socket.connect
_popen = subprocess.Popen.__init__


def _is_local(host: str) -> bool:
    names = ("", "localhost", "0.0.0.0", "::", "::1", "::ffff:" + LOOPBACK)
    return host in names or (host.startswith("127.") and host.replace(".", "").isdigit())


class Guard:
    def __init__(self, settings: dict[str, str]) -> None:
        host, _, port = settings["REHEARSE_GATEWAY"].rpartition(":")
        self._gateway = (host, int(port))
        self._mail_ports = settings["REHEARSE_MAIL_PORTS"].split(",")
        names = settings.get("REHEARSE_AMBIENT", "").split(",")
        self._ambient = {name: settings[name] for name in names if name in settings}

    def install(self) -> None:
        def getaddrinfo(host: Any, port: Any, *rest: Any, **named: Any) -> Any:
            local_port = self._locate(host, port)
            if local_port is None:
                return _getaddrinfo(host, port, *rest, **named)
            return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (LOOPBACK, local_port))]

        def popen(process: Any, *rest: Any, **named: Any) -> None:
            if named.get("env") is not None:
                named["env"] = {**self._ambient, **named["env"]}
            _popen(process, *rest, **named)

        for name in self._ambient:
            if name.lower() in ("http_proxy", "https_proxy"):
                os.putenv(name, os.environ.pop(name))  # still there for C code and children
        socket.getaddrinfo = getaddrinfo
        subprocess.Popen.__init__ = popen  # type: ignore[method-assign, assignment]
        for name in ("connect", "connect_ex"):
            setattr(socket.socket, name, self._redirected(getattr(socket.socket, name)))

    def _redirected(self, connect: Callable[..., Any]) -> Callable[..., Any]:
        def redirected(sock: socket.socket, address: Any) -> Any:
            loopbacks = {socket.AF_INET: LOOPBACK, socket.AF_INET6: "::ffff:" + LOOPBACK}
            if sock.family in loopbacks and sock.type == socket.SOCK_STREAM:
                local_port = self._locate(*address[:2])
                if local_port is not None:
                    address = (loopbacks[sock.family], local_port)
            return connect(sock, address)

        return redirected

    def _locate(self, host: Any, port: Any) -> int | None:
        """The loopback port to use instead, or None to leave the call alone."""
        host = (host.decode() if isinstance(host, bytes) else host or "").lower()
        port = port.decode() if isinstance(port, bytes) else str(port or 0)
        port = port if port.isdigit() else str(socket.getservbyname(port))
        if port == "0" or (_is_local(host) and port not in self._mail_ports):
            return None
        authority = f"[{host}]" if ":" in host else (host or LOOPBACK).encode("idna").decode()
        with socket.socket() as gateway:
            gateway.settimeout(60)
            _connect(gateway, self._gateway)
            gateway.sendall(f"LOCATE {authority}:{port}\r\n\r\n".encode())
            with gateway.makefile(encoding="utf-8") as lines:
                answer = lines.readline().strip()
        if not answer.isdigit():
            raise ConnectionRefusedError(errno.ECONNREFUSED, answer)
        return int(answer)


if __name__ == "sitecustomize" and "REHEARSE_GATEWAY" in os.environ:
    Guard(dict(os.environ)).install()
