"""A running `hitmap serve`, and a simulated week of 20 services for it to show."""
import http.client
import json
import os
import re
import subprocess
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import Any

from cluster import Cluster
from harness import HITMAP
from scenes import PID, Program, Scene, blind_recording
from test_worth import EVENTS, add_ticks

SERVICES = ["cart", "search", "checkout", "billing", "catalog", "auth", "mail", "feed", "ads", "stock", "review",
            "image", "ship", "price", "chat", "geo", "audit", "queue", "cache", "gateway"]
DAYS = [f"2026-01-0{day}" for day in range(1, 8)]
CANARY_DAY, CANARY_BUILD, CART_HOSTS = 4, "ca" * 20, 12


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        return json.loads(self.body)


class Server:
    def __init__(self, *arguments: Any) -> None:
        self.command = [str(word) for word in (HITMAP, "serve", "--listen", "127.0.0.1:0", *arguments)]

    def __enter__(self) -> "Server":
        self.process = subprocess.Popen(self.command, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        announced = re.fullmatch(r"Serving on (http://127.0.0.1:(\d+)/)\n", self.process.stdout.readline())
        if not announced:
            self.process.kill()
            raise AssertionError(f"{self.command} ended with {self.process.wait()}")
        self.url, self.port = announced[1], int(announced[2])
        return self

    def __exit__(self, kind: Any, *_: Any) -> None:
        """A clean stop is part of every test: it is also when the sanitizers look for leaks."""
        self.process.terminate()
        try:
            self.process.communicate(timeout=60)
        finally:
            self.process.kill()
        assert kind or self.process.returncode == 0

    def get(self, path: str, status: int | None = 200, method: str = "GET", **headers: str) -> Reply:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            reply = Reply(response.status, response.headers, response.read())
        finally:
            connection.close()
        assert status in (None, reply.status), f"{path} gave {reply.status}: {reply.body[-600:]!r}"
        return reply

    def peak_memory(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) << 10


def deploy(program: Program, path: Path) -> Path:
    """The same build as another program, which is then a service of its own."""
    path.parent.mkdir(parents=True, exist_ok=True)
    os.link(program.path, path)
    return path


def busy_scene(program: Program, path: Path, host: str, day: int) -> Scene:
    """A second of eight busy cores."""
    scene = Scene(program, host, day=day, period=40_000, events=EVENTS, path=path)
    add_ticks(scene, PID, 16, period=500_000_000)
    return scene


def send_week(cluster: Cluster, shop: Program, padded_shop: Program, folder: Path) -> None:
    """Every service has true sharing, and every other one false sharing too. cart is free of that in `stats` until
    its canary brings it on the fifth day. gateway-1 stops sending after the fourth, and old-box is blind."""
    (folder / "canary").mkdir(parents=True)
    canary = Program(folder / "canary", "-g", f"-Wl,--build-id=0x{CANARY_BUILD}", name="cart")
    for number, service in enumerate(SERVICES):
        program = shop if number % 2 else padded_shop
        path = deploy(program, folder / "stable" / service)
        for day in range(len(DAYS)):
            for host in range(CART_HOSTS if service == "cart" else 2):
                is_canary = (service, host) == ("cart", 0) and day >= CANARY_DAY
                if (service, host) == ("gateway", 1) and day > 3:
                    continue
                scene = busy_scene(*((canary, canary.path) if is_canary else (program, path)), f"{service}-{host}", day)
                scene.total(24, weight=400 - 15 * number).stats(300 if is_canary else 20, weight=300)
                if service == "cart":
                    scene.connection(20)
                scene.write(folder / ("canaries" if is_canary else "others"))
    blind_recording(folder / "others", "old-box", day=6)
    cluster.send([folder / "others"], "--set-label", "track=stable")
    cluster.send([folder / "canaries"], "--set-label", "track=canary")
