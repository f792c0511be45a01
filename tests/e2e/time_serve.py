#!/usr/bin/env python3
"""Times the pages of hitmap serve on the simulated week of served.py, beside the command that they replace."""
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cluster import Cluster
from scenes import Program
from served import DAYS, SERVICES, Server, send_week


def show(what: str, action: Callable[[str], object]) -> None:
    times = []
    for service in SERVICES:
        start = time.monotonic()
        action(service)
        times.append(1000 * (time.monotonic() - start))
    print(f"{what:34} median {statistics.median(times):6.1f} ms, worst {max(times):6.1f} ms")


def measure(cluster: Cluster, server: Server) -> None:
    leading = {finding["dso"]: finding["id"] for finding in reversed(cluster.json("hunt")["findings"])}
    show("hunt --service", lambda service: cluster.json("hunt", "--service", service, "--since", DAYS[0]))
    for what in "a service's page", "the same again":
        show(what, lambda service: server.get(f"/?service={service}&since={DAYS[0]}"))
    show("a finding's page", lambda name: server.get(f"/findings/{leading[name]}?service={name}&since={DAYS[0]}"))
    start = time.monotonic()
    with ThreadPoolExecutor(50) as pool:
        list(pool.map(server.get, [f"/?service={SERVICES[n % len(SERVICES)]}&since={DAYS[0]}&top={100 + n}"
                                   for n in range(50)]))
    print(f"50 different pages at once: {time.monotonic() - start:.2f} s;",
          f"the server's peak memory: {server.peak_memory() / 2**20:.1f} MiB")


def main() -> None:
    with tempfile.TemporaryDirectory() as name, Cluster(Path(name), shards=3) as cluster:
        folder = Path(name)
        shop, padded = Program(folder, "-g"), Program(folder, "-g", "-DPADDED", name="padded")
        send_week(cluster, shop, padded, folder / "week")
        with Server("--cluster", cluster.reporter) as server:
            measure(cluster, server)


if __name__ == "__main__":
    main()
