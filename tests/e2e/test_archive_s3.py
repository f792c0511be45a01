"""A shard's archive in a real S3 server. HITMAP_SOAK=1 soaks for longer, and times a refill of 10,000 profiles."""
import random
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cluster import DAY, FIRST_DAY, SOAK, Cluster, wait_for, write_fleet, write_recording
from harness import HITMAP, hitmap, run, tool
from s3_server import BUCKET, KEY_ID, SECRET, FailingWay, SeaweedFS, s3_launcher


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with SeaweedFS(tmp_path_factory.mktemp("s3")) as started:
        yield started


def s3_cluster(folder, endpoint, shards=1, **variables):
    return Cluster(folder, shards, options=("--archive", f"s3://{BUCKET}/fleet/{folder.name}"),
                   launcher=s3_launcher(endpoint, **variables))


class Soak:
    """Each recording has a day to itself, by which it is selected and forgotten."""

    def __init__(self, cluster, way, seed):
        self.cluster, self.way, self.chance = cluster, way, random.Random(seed)
        self.days, self.made = {}, 0  # what was acknowledged, and not forgotten
        self.unsafe = set()
        self.unwitnessed = set()  # sent while a shard was down, which may have missed the other's receipt
        self.lost = 0

    def make(self):
        self.made += 1
        return write_recording(self.cluster.folder / "recordings", f"web-{self.chance.randrange(12)}", self.made,
                               start=FIRST_DAY + self.made * DAY)

    def on_day(self, day):
        return "--since", f"@{FIRST_DAY + day * DAY}", "--until", f"@{FIRST_DAY + (day + 1) * DAY}"

    def upload(self, killing=False):
        spooling = "--spool", self.cluster.folder / "spool"
        made = {self.made + 1: self.make() for _ in range(self.chance.randrange(1, 9))}
        with self.cluster.start_sending(made.values(), *spooling) as sender:
            if killing:
                time.sleep(self.chance.random() / 10)
                self.kill()
                self.unwitnessed |= made.keys()
            sender.communicate()
        self.cluster.send([], *spooling)
        self.days.update(made)
        self.unsafe |= made.keys()

    def kill_during_upload(self):
        self.upload(killing=True)

    def kill(self):
        number = self.chance.randrange(2)
        self.cluster.kill(number)
        self.cluster.start(number)

    def outage(self):
        self.way.state = "down"
        for step in self.chance.choices([self.upload, self.kill, self.kill_during_upload], k=2):
            step()
        self.way.state = "up"

    def become_safe(self):
        self.cluster.wait_for_archive()
        self.unsafe.clear()

    def forget(self):
        self.become_safe()
        day = self.chance.choice(sorted(self.days))
        # After an outage a shard may not have tried its archive again yet, and asks for this to be repeated.
        wait_for(lambda: self.cluster.manage("forget", *self.on_day(day), status=(0, 3)).returncode == 0, "forget")
        del self.days[day]

    def wipe(self):
        """What was not yet safe may be gone, but then a report must say so. It is forgotten in either case."""
        number = self.chance.randrange(2)
        self.cluster.wipe(number)
        self.way.state = "up"
        if self.chance.random() < 0.5:
            self.cluster.kill(number)
            self.cluster.start(number)
        self.cluster.wait_for_archive()
        report = hitmap("hunt", "--cluster", self.cluster.reporter, status=(0, 3))
        lost = len(self.days) - self.cluster.status(status=(0, 3))["recordings"]
        assert 0 <= lost <= len(self.unsafe)
        assert lost <= len(self.unsafe & self.unwitnessed) or f"shard {number} has lost" in report.stderr
        assert self.unsafe or report.returncode == 0, report.stderr
        self.lost += lost
        if self.unsafe:
            self.cluster.manage("forget", "--since", f"@{FIRST_DAY + min(self.unsafe) * DAY}")
            self.cluster.manage("accept-loss", number)
        self.days = {day: path for day, path in self.days.items() if day not in self.unsafe}
        self.become_safe()

    def wipe_when_safe(self):
        self.become_safe()
        self.wipe()

    def wipe_in_outage(self):
        self.way.state = "down"
        self.upload()
        self.wipe()


@pytest.mark.parametrize("seed", range(5 if SOAK else 1))
def test_uploads_kills_outages_and_wiped_disks_lose_nothing_that_was_safe(server, tmp_path, seed):
    with FailingWay(server) as way, s3_cluster(tmp_path, way.endpoint, 2) as cluster:
        soak = Soak(cluster, way, seed)
        for _ in range(3):
            soak.upload()
        soak.become_safe()
        steps = [soak.upload, soak.kill_during_upload, soak.outage, soak.forget, soak.wipe, soak.wipe_when_safe,
                 soak.wipe_in_outage] * (6 if SOAK else 2)
        soak.chance.shuffle(steps)
        for step in steps:
            step()
        soak.become_safe()
        for number in 0, 1:
            cluster.wipe(number)
        cluster.wait_for_archive()
        cluster.assert_holds(soak.days.values())
        print(f"{len(steps)} steps, {soak.made} recordings: {len(soak.days)} kept, {soak.lost} lost before being safe")
        assert soak.lost > 0


def test_a_refill_of_more_than_one_page_of_the_listing(server, tmp_path):
    count = 10000 if SOAK else 1010
    original, clones = tmp_path / "original.hitmap", tmp_path / "clones"
    hitmap("collect", write_recording(tmp_path, "web", scattered=2700 if SOAK else 0), "-o", original,
           "--keep", "daddr,iaddr,phys,weight")
    clones.mkdir()
    run(tool("clone_profiles"), count, 1, clones, original, timeout=600)
    with s3_cluster(tmp_path, server.endpoint) as cluster:
        cluster.send([clones], timeout=600)
        cluster.wait_for_archive()
        cluster.wipe()
        refilled = wait_for(lambda: re.search(f"refilled {count} recordings in .*", cluster.log()), "the refill")
        print(f"{refilled[0]}, of {original.stat().st_size} bytes each")
        cluster.wait_for_archive()
        cluster.assert_holds([clones])


def test_a_silent_server_delays_neither_uploads_nor_a_stop(server, tmp_path):
    recordings = write_fleet(tmp_path / "recordings", 2) + [write_recording(tmp_path, "large", scattered=60000)]
    profiles = [path.with_suffix(".hitmap") for path in recordings]
    for recording, profile in zip(recordings, profiles):
        hitmap("collect", recording, "-o", profile, "--keep", "daddr,iaddr,phys,weight")
    assert profiles[2].stat().st_size > 1 << 20  # so that libcurl asks before it sends
    with FailingWay(server) as way, s3_cluster(tmp_path, way.endpoint) as cluster:
        cluster.wait_for_archive()
        way.state = "silent"
        cluster.send(profiles)
        assert cluster.status()["shards"][0]["awaiting_archive"] == 3
        cluster.stop()
        way.state = "up"
        cluster.start()
        cluster.wait_for_archive()
        cluster.wipe()
        cluster.wait_for_archive()
        cluster.assert_holds(profiles)


def test_credentials_come_from_a_private_file_and_reach_no_log(server, tmp_path):
    keys = tmp_path / "credentials"

    def write_keys(secret):
        keys.write_text(f"\ufeff[shards]\r\n; [default]\r\naws_access_key_id={KEY_ID}\r\n"
                        f"aws_secret_access_key = {secret}\r\n\r\n[default]\r\naws_access_key_id = other\r\n")

    cluster = s3_cluster(tmp_path, server.endpoint, AWS_ACCESS_KEY_ID="", AWS_SECRET_ACCESS_KEY="",
                         AWS_SHARED_CREDENTIALS_FILE=keys, AWS_PROFILE="shards")
    start = (*cluster.launcher, HITMAP, "aggregate", "--cluster", cluster.configs / "shard-0.conf",
             "--data", cluster.data(), *cluster.options)
    assert "are not set" in run(*start, status=1).stderr
    write_keys(SECRET + "-wrong")
    keys.chmod(0o644)
    assert "chmod 600" in run(*start, status=1).stderr
    keys.chmod(0o600)
    with cluster:
        cluster.send(write_fleet(tmp_path / "recordings", 1))
        problem = cluster.status(status=3)["shards"][0]["problem"]
        assert "HTTP 403, SignatureDoesNotMatch" in problem
        write_keys(SECRET)
        cluster.wait_for_archive()
        said = problem + cluster.log() + cluster.get("/metrics")
    assert SECRET not in said and KEY_ID not in said
    assert SECRET.encode() not in (cluster.data() / "shard.db").read_bytes()


def listing(truncated, *keys):
    contents = "".join(f"<Contents><Key>{key}</Key></Contents>" for key in keys)
    return f"<ListBucketResult><IsTruncated>{truncated}</IsTruncated>{contents}</ListBucketResult>"


@pytest.mark.parametrize("status, body, cause", [
    (200, "<html>Welcome</html>", "no reply of S3's"),
    (200, listing("false")[:-5], "no reply of S3's"),
    (200, listing("true"), "does not get any further"),
    (200, listing("true", "shard-0/a"), "out of order"),
    (200, listing("false", "elsewhere/a"), "not asked for"),
    (301, "<Error><Code>PermanentRedirect</Code></Error>", "HTTP 301, PermanentRedirect"),
    (400, "<Error><Code>ExpiredToken</Code><Message>the-token</Message></Error>", "HTTP 400, ExpiredToken")])
def test_a_wrong_listing_never_passes_for_an_empty_archive(tmp_path, status, body, cause):
    """The server here is simulated."""
    tokens = set()

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            tokens.add(self.headers["x-amz-security-token"])
            usual = (200, "") if self.command == "PUT" else (404, "<Error><Code>NoSuchKey</Code></Error>")
            code, text = (status, body) if "?" in self.path else usual
            self.send_response(code)
            self.end_headers()
            self.wfile.write(text.encode())

        do_GET = do_PUT = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as wrong:
        threading.Thread(target=wrong.serve_forever, args=(0.02,), daemon=True).start()
        launcher = s3_launcher("http://%s:%d" % wrong.server_address, AWS_SESSION_TOKEN="the-token")
        with Cluster(tmp_path, options=("--archive", "s3://bucket"), launcher=launcher) as cluster:
            wait_for(lambda: cause in cluster.log(), "the cause")
            assert cluster.status(status=3)["shards"][0]["state"] == "refilling"
        wrong.shutdown()
    assert tokens == {"the-token"} and "the-token" not in cluster.log()
