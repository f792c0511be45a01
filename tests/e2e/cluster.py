"""Real shards on loopback, and small recordings to send to them.

    with Cluster(tmp_path, shards=3) as cluster:
        cluster.send(recordings)
        cluster.json("hunt")
        cluster.assert_holds(recordings)
"""
import os
import random
import shutil
import signal
import socket
import subprocess
import time
import urllib.request

import perfdata
from harness import HITMAP, hitmap, hitmap_json, run

SOAK = bool(os.environ.get("HITMAP_SOAK"))
DAY = 86400
FIRST_DAY = 1767225600  # 2026-01-01
FIRST_PORT = 21000  # below the range from which clients get theirs
METRICS_PORT = 22000
PATIENCE = 120


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def write_recording(folder, host, number=0, start=FIRST_DAY, scattered=0):
    """Two threads sharing a few lines. `scattered` more loads make its profile large with --keep all."""
    chance = random.Random(f"{host} {number}")
    recording = perfdata.Recording(host=host, wall_seconds=start)
    recording.comm(10, "app")
    recording.mmap(10, 0x400000, 0x1000, "/nowhere/app", build_id="ab" * 20)
    recording.mmap(10, 0x600000, 0x1000, "[heap]", prot="rw")
    for _ in range(12):
        line = chance.randrange(4)
        code, data = 0x400000 + 0x40 * line, 0x600000 + 0x40 * line
        recording.load(10, code, data, perfdata.LOCAL_HITM, weight=chance.randrange(50, 500), count=3)
        recording.store(10, code + 8, data + 8, tid=11, cpu=1)
    for _ in range(scattered):
        recording.load(10, chance.getrandbits(46), chance.getrandbits(46), physical=chance.getrandbits(46),
                       weight=chance.getrandbits(16), period=chance.getrandbits(24))
    folder.mkdir(exist_ok=True)
    return recording.write(folder / f"{host}.{number}.data")


def write_fleet(folder, hosts, **options):
    return [write_recording(folder, f"web-{host}", **options) for host in range(hosts)]


def read_settings(path):
    lines = [line for line in path.read_text().splitlines() if line and not line.startswith("#")]
    return dict(line.split(" = ", 1) for line in lines)


def write_settings(path, settings):
    path.touch(mode=0o600)
    path.write_text("".join(f"{name} = {value}\n" for name, value in settings.items()))
    return path


def private_loopback_address():
    """Tests that run side by side must not meet on a port."""
    chance = random.SystemRandom()
    return f"127.{chance.randrange(1, 255)}.{chance.randrange(256)}.{chance.randrange(1, 255)}"


class Cluster:
    def __init__(self, folder, shards=1, options=(), start=True, address=None, launcher=(), program=HITMAP):
        """`launcher` is a command, such as nsenter, through which the shards are run, and `program` is theirs."""
        self.program = program
        self.folder, self.options, self.launcher = folder, options, launcher
        self.address = address or private_loopback_address()
        self.configs = folder / "conf"
        self.collector, self.reporter, self.admin = (
            self.configs / f"{role}.conf" for role in ("collector", "reporter", "admin"))
        self.processes = {}
        self.numbers_to_start = range(shards) if start else ()
        hitmap("cluster", "init", self.configs, *(self.endpoint(number) for number in range(shards)))

    def __enter__(self):
        try:
            for number in self.numbers_to_start:
                self.start(number)
        except BaseException:
            self.kill_all()
            raise
        return self

    def __exit__(self, kind, value, traceback):
        """A clean stop is part of every test: it is also when the sanitizers look for leaks."""
        try:
            for number in list(self.processes) if kind is None else ():
                self.stop(number)
        finally:
            self.kill_all()

    def endpoint(self, number):
        return f"tcp://{self.address}:{FIRST_PORT + number}"

    def data(self, number=0):
        return self.folder / f"data-{number}"

    def log(self, number=0):
        return (self.folder / f"shard-{number}.log").read_text()

    def start(self, number=0, *options):
        """Returns when the shard has told its service manager that it is ready."""
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            address = self.folder / "notify"
            address.unlink(missing_ok=True)
            manager.bind(str(address))
            manager.settimeout(0.05)
            command = [*self.launcher, self.program, "aggregate", "--cluster", self.configs / f"shard-{number}.conf",
                       "--data", self.data(number), "--metrics", f"{self.address}:{METRICS_PORT + number}",
                       *self.options, *options]
            with open(self.folder / f"shard-{number}.log", "a") as log:
                process = subprocess.Popen([str(word) for word in command], stderr=log,
                                           env={**os.environ, "NOTIFY_SOCKET": str(address)})
            self.processes[number] = process

            def is_ready():
                assert process.poll() is None, self.log(number)
                try:
                    return manager.recv(100) == b"READY=1"
                except TimeoutError:
                    return False

            wait_for(is_ready, f"shard {number}")

    def stop(self, number=0):
        self.processes[number].terminate()
        assert self.processes[number].wait(PATIENCE) == 0, self.log(number)
        del self.processes[number]

    def kill(self, number=0):
        process = self.processes.pop(number)
        process.kill()
        assert process.wait() == -signal.SIGKILL, f"it had ended by itself:\n{self.log(number)}"

    def kill_all(self):
        while self.processes:
            _, process = self.processes.popitem()
            process.kill()
            process.wait()

    def wipe(self, number=0, *options):
        """As when a shard's machine dies, and comes back with a new disk."""
        self.kill(number)
        shutil.rmtree(self.data(number))
        self.start(number, *options)

    def wait_for_archive(self):
        """Until every shard has refilled, and all that it has acknowledged is safe."""
        wait_for(lambda: all(shard["state"] != "refilling" and shard["awaiting_archive"] == 0
                             for shard in self.status(status=(0, 3))["shards"]), "the archive")

    def add_shard(self, number):
        hitmap("cluster", "add-shard", self.configs, self.endpoint(number))
        self.start(number)

    def send(self, recordings, *options, config=None, **more):
        return hitmap("collect", *recordings, "--cluster", config or self.collector, *options, **more)

    def start_sending(self, recordings, *options, config=None):
        command = [HITMAP, "collect", *recordings, "--cluster", config or self.collector, *options]
        return subprocess.Popen([str(word) for word in command], stderr=subprocess.PIPE, text=True)

    def json(self, *command, **more):
        return hitmap_json(*command, "--cluster", self.reporter, **more)

    def status(self, *options, **more):
        return self.json("cluster", "status", *options, **more)

    def counts(self):
        return [shard["recordings"] for shard in self.status()["shards"]]

    def manage(self, *command, **more):
        return hitmap("cluster", *command, "--cluster", self.admin, **more)

    def get(self, path, number=0):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.address}:{METRICS_PORT + number}{path}", timeout=PATIENCE) as response:
            return response.read().decode()

    def metric(self, name, number=0):
        lines = [line.split() for line in self.get("/metrics", number).splitlines() if not line.startswith("#")]
        return float(dict(lines)[f"hitmap_{name}"])

    def peak_memory(self, number=0):
        with open(f"/proc/{self.processes[number].pid}/status") as status:
            return next(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM"))

    def wait_for_rollups(self, count=1):
        """Until shard 0 has sealed that many; then a query that reads every table makes the full ones."""
        wait_for(lambda: self.metric("rollups_sealed_total") >= count, "roll-ups")
        run(self.program, "merge", "--cluster", self.reporter, "-o", self.folder / "whole.hitmap", status=None)

    def assert_holds(self, sources, *selection):
        """The cluster's merged profile is the local one byte for byte, and so is its hunt."""
        remote, local = self.folder / "remote.hitmap", self.folder / "local.hitmap"
        hitmap("merge", "--cluster", self.reporter, *selection, "-o", remote)
        hitmap("merge", *sources, "-o", local)
        expected = hitmap_json("hunt", local)
        assert expected["findings"]
        assert self.json("hunt", *selection) == expected
        assert remote.read_bytes() == local.read_bytes()
