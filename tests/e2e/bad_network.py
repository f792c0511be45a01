"""Networks that fail: a proxy that swallows replies, and two namespaces joined by a lossy wire."""
import ctypes
import fcntl
import os
import random
import select
import socket
import struct
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

CLONE_NEWNET, TUNSETIFF, TUN_WITHOUT_HEADER = 0x40000000, 0x400454CA, 0x1001
HANDSHAKE_BYTES = 800  # more than a client sends before its first call, and less than any upload


class Relay:
    """Calls self.forward(descriptor) on a thread for each of self.sources that is readable."""

    def __enter__(self):
        self.running = True
        self.thread = threading.Thread(target=self.run)
        self.thread.start()
        return self

    def run(self):
        while self.running:
            for source in select.select(self.sources, [], [], 0.02)[0]:
                self.forward(source)

    def __exit__(self, *_):
        self.running = False
        self.thread.join()
        self.close()


class ReplyLosingProxy(Relay):
    """Passes one connection's upload on, but nothing that the shard says after it."""

    def __init__(self, address, port):
        self.target = (address, port)
        self.listener = socket.create_server((address, 0))
        self.endpoint = "tcp://%s:%d" % self.listener.getsockname()
        self.sources, self.sockets, self.seen = [self.listener], [self.listener], b""

    def forward(self, source):
        if source is self.listener:
            self.client, self.shard = self.listener.accept()[0], socket.create_connection(self.target)
            self.sources = [self.client, self.shard]
            self.sockets += self.sources
        elif not (data := source.recv(1 << 16)):
            self.sources = []
        elif source is self.client:
            self.seen += data
            self.shard.sendall(data)
        elif len(self.seen) < HANDSHAKE_BYTES:
            self.client.sendall(data)

    def close(self):
        for each in self.sockets:
            each.close()


def make_namespace(address):
    """Moves the calling thread into a new network namespace whose only link is a TUN device."""
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET) != 0:
        raise OSError(ctypes.get_errno(), "cannot make a network namespace")
    wire = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(wire, TUNSETIFF, struct.pack("16sH22x", b"wire", TUN_WITHOUT_HEADER))
    subprocess.run(["ip", "-batch", "-"], text=True, check=True,
                   input=f"address add {address}/24 dev wire\nlink set wire up\nlink set lo up\n")
    return wire, os.open("/proc/thread-self/ns/net", os.O_RDONLY)


class LossyWire(Relay):
    """Carries packets between two namespaces of its own. Raises OSError where they cannot be made."""
    CLIENT_ADDRESS, SHARD_ADDRESS = "192.0.2.1", "192.0.2.2"

    def __init__(self, seed):
        self.chance, self.loss, self.lost, self.bytes_until_cut = random.Random(seed), 0.0, 0, float("inf")
        ends = []
        for address in (self.CLIENT_ADDRESS, self.SHARD_ADDRESS):
            with ThreadPoolExecutor(1) as thread:
                ends.append(thread.submit(make_namespace, address).result())
        self.sources, self.namespaces = (list(column) for column in zip(*ends))
        self.on_client_side, self.on_shard_side = (
            ("nsenter", f"--net=/proc/{os.getpid()}/fd/{namespace}") for namespace in self.namespaces)

    def forward(self, source):
        packet = os.read(source, 1 << 16)
        self.bytes_until_cut -= len(packet)
        if self.bytes_until_cut < 0 or self.chance.random() < self.loss:
            self.lost += 1
        else:
            os.write(self.sources[1 - self.sources.index(source)], packet)

    def close(self):
        for descriptor in self.sources + self.namespaces:
            os.close(descriptor)
