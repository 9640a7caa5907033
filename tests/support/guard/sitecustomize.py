"""Makes any test, and any Python that a test starts, fail on a connection that leaves loopback."""

import ipaddress
import os
import sys
from pathlib import Path


def is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in {None, "", "localhost"}


def audit(event, arguments):
    if event in {"socket.connect", "socket.sendto"} and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in {"socket.getaddrinfo", "socket.gethostbyname"}:
        host = arguments[0]
    else:
        return
    if not is_local(host):
        with Path(os.environ["OUTSIDE_CONNECTIONS"]).open("a") as record:
            print(host, file=record)
        raise ConnectionRefusedError(f"a test tried to reach {host}")


sys.addaudithook(audit)
