"""Prepares and starts the services of a local cluster, with Docker or without."""


def hostname() -> str:
    """Without Docker every service is on this machine, whose own name may not resolve."""
    return "localhost"
