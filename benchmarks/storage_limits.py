"""The storage server's memory while 3 GB go in and out, and its writes in a crowded bucket."""

import hashlib
import random
import statistics
import tempfile
import threading
import time
from pathlib import Path

import psutil
import requests
from google.cloud.storage import Bucket

from tests.support.storage import google_client, server_process

LARGE_BYTES = 3 << 30
CROWD = 200_000
TIMED_WRITES = 2_000


def large_object(bucket: Bucket, server: psutil.Process) -> None:
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.01):
            peak = max(peak, server.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    sent, received, block = hashlib.sha1(), hashlib.sha1(), random.Random(0).randbytes(1 << 20)
    started = time.perf_counter()
    with bucket.blob("large").open("wb") as file:
        for _ in range(LARGE_BYTES // len(block)):
            file.write(block)
            sent.update(block)
    uploaded = time.perf_counter()
    with requests.get(bucket.get_blob("large").media_link, stream=True) as response:
        for chunk in response.iter_content(1 << 20):
            received.update(chunk)
    done.set()
    assert sent.digest() == received.digest()
    print(
        f"3 GiB in {uploaded - started:.1f} s, out {time.perf_counter() - uploaded:.1f} s; "
        f"server's peak memory {peak / 1e6:.0f} MB (target: under 150 MB)"
    )


def crowded_bucket(endpoint: str) -> None:
    chance, session = random.Random(0), requests.Session()
    session.trust_env = False

    def write() -> float:
        address = f"{endpoint}/upload/storage/v1/b/bench/o?name={chance.getrandbits(64):x}.jpg"
        started = time.perf_counter()
        session.post(address, b"x" * 1000).raise_for_status()
        return (time.perf_counter() - started) * 1000

    times = [write() for _ in range(CROWD + TIMED_WRITES)]
    for label, sample in {
        "empty": times[:TIMED_WRITES],
        f"{CROWD:,} objects": times[CROWD:],
    }.items():
        median, mean = statistics.median(sample), statistics.mean(sample)
        print(f"a 1 kB write, {label}: median {median:.2f} ms, mean {mean:.2f} ms")


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        server_process(Path(folder)) as (server, endpoint),
    ):
        large_object(google_client(endpoint).create_bucket("bench"), psutil.Process(server.pid))
        crowded_bucket(endpoint)


if __name__ == "__main__":
    main()
