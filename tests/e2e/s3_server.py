"""A real S3 server, SeaweedFS, on loopback alone; and a way to it that can fail."""
import json
import shutil
import socket
import subprocess
from contextlib import suppress

import pytest

from bad_network import Relay
from cluster import private_loopback_address, wait_for
from harness import ROOT, run

KEY_ID, SECRET = "TESTKEYIDOFHITMAP", "test/secret+of=hitmap"
BUCKET = "profiles"
PORT = 18333


class SeaweedFS:
    def __init__(self, folder):
        self.program = shutil.which("weed") or shutil.which("weed", path=ROOT / "build-seaweedfs/bin")
        if not self.program:
            pytest.skip("SeaweedFS is not installed")
        self.folder, self.address = folder, private_loopback_address()
        self.endpoint = f"http://{self.address}:{PORT}"

    def __enter__(self):
        (self.folder / "keys.json").write_text(json.dumps({"identities": [{
            "name": "shard", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}],
            "actions": ["Admin", "Read", "Write", "List"]}]}))
        command = [self.program, "server", "-dir=.", f"-ip={self.address}", f"-ip.bind={self.address}",
                   "-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=512",
                   "-volume.minFreeSpace=1MiB", "-filer.localSocket=filer.sock", "-s3", f"-s3.port={PORT}",
                   "-s3.port.iceberg=0", "-s3.config=keys.json", "-s3.localSocket=s3.sock"]
        with open(self.folder / "log", "w") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log,
                                            env={"HOME": str(self.folder)})
        try:
            wait_for(self.is_ready, "SeaweedFS")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def is_ready(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with socket.socket() as probe:
            if probe.connect_ex((self.address, PORT)):
                return False
        self.request("PUT", "", status=None)
        return self.request("PUT", "/ready", "--data-binary", "yes", status=None).returncode == 0

    def request(self, method, target, *options, **more):
        return run("curl", "-q", "-sSf", "--noproxy", "*", "-X", method, "--aws-sigv4", "aws:amz:us-east-1:s3",
                   "-u", f"{KEY_ID}:{SECRET}", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", *options,
                   f"{self.endpoint}/{BUCKET}{target}", **more)


def s3_launcher(endpoint, **more):
    """Runs a shard with these variables, and no others of AWS's or of a proxy."""
    variables = {"AWS_ENDPOINT_URL_S3": endpoint, "AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET,
                 "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "", "AWS_REGION": "us-east-1", "no_proxy": "*", **more}
    return ("env", *(f"{name}={value}" for name, value in variables.items()))


class FailingWay(Relay):
    """Passes connections on while its `state` is "up". When "down" it cuts them, and when "silent" it holds them."""

    def __init__(self, server):
        self.target, self.state = (server.address, PORT), "up"
        self.listener = socket.create_server((server.address, 0), backlog=128)
        self.endpoint = "http://%s:%d" % self.listener.getsockname()
        self.peers = {}

    @property
    def sources(self):
        return [] if self.state == "silent" else [self.listener, *self.peers]

    def forward(self, source):
        if source is self.listener:
            near, far = self.listener.accept()[0], socket.create_connection(self.target)
            self.peers.update({near: far, far: near})
        elif source in self.peers:
            with suppress(OSError):
                if self.state != "down" and (data := source.recv(1 << 16)):
                    return self.peers[source].sendall(data)
            self.peers.pop(self.peers[source]).close()
            self.peers.pop(source).close()

    def close(self):
        for each in self.listener, *self.peers:
            each.close()
