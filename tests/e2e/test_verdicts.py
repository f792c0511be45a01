"""Each instance is judged where it was recorded. The recordings here are constructed."""
import random

import pytest

from harness import hitmap_json
from perfdata import KERNEL, KERNEL_START, L1_HIT, LOCAL_HITM, Recording, data_src

LOCKED_HIT = data_src(0x02, 0x0A, 1, lock=2)
TEXT, RODATA, DATA, HEAP = 0x400000, 0x500000, 0x600000, 0x900000


class Scene:
    """Threads 10, 11, ... of one process, each on a CPU of its own unless told otherwise."""

    def __init__(self, host="fixture", seed=1):
        self.recording, self.rng = Recording(host=host), random.Random(seed)
        self.process(10)

    def process(self, pid):
        self.recording.mmap(pid, TEXT, 0x10000, "/srv/app", build_id="ab" * 20)
        self.recording.mmap(pid, RODATA, 0x1000, "/srv/app", offset=0x10000, prot="r", build_id="ab" * 20)
        self.recording.mmap(pid, DATA, 0x1000, "/srv/app", offset=0x20000, prot="rw", build_id="ab" * 20)
        self.recording.mmap(pid, HEAP, 0x100000, "[heap]", prot="rw")

    def play(self, *actions, rounds=30):
        for _ in range(rounds):
            for action in self.rng.sample(actions, len(actions)):
                action(self)
        return self

    def findings(self, folder, *others, options=()):
        paths = [scene.recording.write(folder / f"{i}.data") for i, scene in enumerate((self, *others))]
        return hitmap_json("hunt", *paths, *options)["findings"]

    def verdicts(self, folder, *others, **more):
        return [finding["verdict"] for finding in self.findings(folder, *others, **more)]


def place(scene, thread, pid=10, cpu=None, **more):
    cpu = scene.rng.randrange(8) if cpu == "any" else thread % 8 if cpu is None else cpu
    return {"pid": pid, "tid": pid + thread, "cpu": cpu, **more}


def read(thread, offset, base=DATA, ip=TEXT, source=LOCAL_HITM, **where):
    return lambda scene: scene.recording.load(ip=ip, address=base + offset, source=source,
                                              **place(scene, thread, **where))


def write(thread, offset, base=DATA, ip=TEXT + 0x8000, **where):
    return lambda scene: scene.recording.store(ip=ip, address=base + offset, **place(scene, thread, **where))


def update(thread, offset, **where):
    return read(thread, offset, **where), write(thread, offset, **where)


def mutex(thread):
    """As glibc's: it first reads a field that nobody writes, and so takes the miss there."""
    return read(thread, 16), read(thread, 0, ip=TEXT + 0x30, source=LOCKED_HIT), write(thread, 8, ip=TEXT + 0x50)


SCENES = {
    "a counter each": ("false-sharing", [*update(0, 0), *update(1, 8)]),
    "a reader beside a writer": ("false-sharing", [read(0, 0), write(1, 32)]),
    "a locked load is a write": ("false-sharing", [read(0, 0), read(1, 8, source=LOCKED_HIT)]),
    "one counter": ("true-sharing", [*update(0, 0), *update(1, 0)]),
    "producer and consumer": ("true-sharing", [write(0, 0), write(0, 8), read(1, 0), read(1, 8)]),
    "a lock with its data": ("true-sharing", [a for t in range(4) for o in (0, 8, 16) for a in update(t, o)]),
    "a mutex": ("true-sharing", [a for t in range(4) for a in mutex(t)]),
    "a lock beside own counters": ("mixed", [a for t in range(3) for o in (0, 8 + 8 * t) for a in update(t, o)]),
    "two pairs with a counter each": ("mixed", [a for t in range(4) for a in update(t, t // 2 * 8)]),
    "a setting beside a shared counter": ("mixed", [*update(0, 0), *update(1, 0), read(2, 32), read(3, 32)]),
    "a thread that migrates": ("single-thread", [*update(0, 0, cpu="any"), *update(0, 8, cpu="any")]),
    "no writer sampled": ("unclear", [read(0, 0), read(1, 8)]),
    "a pinned thread cannot contend with itself": ("unclear", update(0, 0)),
    "read-only memory": ("unclear", [read(0, 0, base=RODATA), read(1, 8, base=RODATA)]),
}


@pytest.mark.parametrize("name", SCENES)
def test_verdict(tmp_path, name):
    verdict, actions = SCENES[name]
    assert Scene().play(*actions).verdicts(tmp_path) == [verdict]


def test_a_few_samples_are_no_alarm(tmp_path):
    assert Scene().play(read(0, 0), write(1, 8), rounds=2).verdicts(tmp_path) == ["unclear"]


@pytest.mark.parametrize("rounds,verdict", [(1, "false-sharing"), (200, "true-sharing")])
def test_a_read_leads_to_a_write_only_if_that_is_not_rare(tmp_path, rounds, verdict):
    scene = Scene().play(write(0, 0), read(1, 16), rounds=200 - rounds)
    scene.play(write(0, 0), read(1, 16), write(1, 0, ip=TEXT + 0x30), rounds=rounds)
    assert scene.verdicts(tmp_path) == [verdict]


def hit(thread, offset, **more):
    return read(thread, offset, ip=TEXT + 0x7000, source=L1_HIT, **more)


@pytest.mark.parametrize("visit,verdict", [
    (lambda thread: [read(thread, 16), hit(thread, 0), write(thread, 0)], "true-sharing"),
    (lambda thread: [read(thread, 16)] * 3 + [hit(thread, 0), write(thread, 0)], "mixed"),
    (lambda thread: [read(thread, 16), *update(thread, 0, ip=TEXT + 0x8000)], "mixed"),
    (lambda thread: [read(thread, 16)] if thread < 2 else [hit(thread, 0), write(thread, 0)], "false-sharing"),
], ids=["one miss a visit", "many reads a visit", "the update misses too", "threads that only read"])
def test_a_miss_that_padding_would_only_move_is_true_sharing(tmp_path, visit, verdict):
    scene = Scene().play(*(action for thread in range(4) for action in visit(thread)), rounds=100)
    assert scene.verdicts(tmp_path) == [verdict]


def test_memory_that_changes_hands_is_not_shared(tmp_path):
    scene = Scene().play(*update(0, 0, cpu="any")).play(*update(1, 8, cpu="any"))
    assert scene.verdicts(tmp_path) == ["single-thread"]


def test_new_threads_taking_over_the_slots_still_share_falsely(tmp_path):
    scene = Scene()
    for first in 0, 2, 4:
        scene.play(*update(first, 0), *update(first + 1, 8))
    assert scene.verdicts(tmp_path) == ["false-sharing"]


def test_tasks_that_take_turns_on_per_cpu_slots_share_falsely(tmp_path):
    scene = Scene()
    scene.recording.kernel()
    slots = KERNEL_START + 0x200000
    actions = [action(thread, 8 * cpu, base=slots, ip=KERNEL_START + 64, cpu=cpu, mode=KERNEL)
               for thread in range(3) for cpu in range(2) for action in (read, write)]
    assert scene.play(*actions).verdicts(tmp_path) == ["false-sharing"]


def test_hosts_are_judged_before_they_are_merged(tmp_path):
    a = Scene("a").play(*update(0, 0), *update(1, 0))
    b = Scene("b").play(*update(0, 8), *update(1, 8))
    [finding] = a.findings(tmp_path, b)
    assert (finding["verdict"], finding["hosts"]) == ("true-sharing", 2)


def test_private_copies_are_not_shared_but_a_shared_map_is(tmp_path):
    scene = Scene()
    scene.process(20)
    for pid, start in (10, 0x7000000), (20, 0x8000000):
        scene.recording.mmap(pid, start, 0x1000, "/dev/shm/ring", prot="rw", shared=True)
    scene.play(*update(0, 0, cpu="any"), *update(0, 8, pid=20, cpu="any"),
               *update(0, 0, base=0x7000000, cpu=0), *update(0, 8, base=0x8000000, pid=20, cpu=1))
    found = {finding["object"] == "/dev/shm/ring": finding["verdict"] for finding in scene.findings(tmp_path)}
    assert found == {True: "false-sharing", False: "single-thread"}


def test_rarely_sampled_objects_are_pooled(tmp_path):
    scene = Scene()
    for line in range(40):
        scene.play(read(0, 64 * line, base=HEAP), write(1, 64 * line + 16, base=HEAP), rounds=1)
    assert scene.verdicts(tmp_path) == ["false-sharing"]


@pytest.mark.parametrize("store_period,verdict", [(1000, "mixed"), (30000, "true-sharing")])
def test_a_rare_lock_is_not_blamed_for_being_sampled_more_densely(tmp_path, store_period, verdict):
    """Two threads share a counter, and a third takes a lock beside it, which only the loads' event sees."""
    counting = [action for thread in range(2) for action in
                (*[read(thread, 48, period=1000)] * 8, write(thread, 48, period=store_period))]
    scene = Scene().play(*counting, read(2, 0, ip=TEXT + 0x30, source=LOCKED_HIT, period=1000))
    assert scene.verdicts(tmp_path) == [verdict]


@pytest.mark.parametrize("writers, verdict", [((0, 1, 2, 3), "true-sharing"), ((2, 3), "false-sharing")])
def test_a_thin_hint_is_of_true_sharing_if_the_reader_writes_those_bytes_on_other_lines(tmp_path, writers, verdict):
    """A key is read, and the count beside it is raised: by every thread, or only by those that do not read."""
    scene = Scene()
    for line in range(200):
        reader, writer = scene.rng.randrange(2), scene.rng.choice(writers)
        scene.play(read(reader, 64 * line, base=HEAP), write(writer, 64 * line + 16, base=HEAP), rounds=1)
    assert scene.verdicts(tmp_path) == [verdict]


@pytest.mark.parametrize("fields", [2, 4, 8])
def test_thinly_sampled_true_sharing_is_never_called_false(tmp_path, fields):
    """Each of 60 lines is a finding of its own, with 2 to 61 samples on fields that all threads use."""
    scene = Scene(seed=fields)
    for line in range(60):
        for _ in range(2 + line):
            action = scene.rng.choice((read, write))
            scene.play(action(scene.rng.randrange(4), 64 * line + 8 * scene.rng.randrange(fields)), rounds=1)
    verdicts = scene.verdicts(tmp_path)
    assert verdicts.count("true-sharing") > 30
    assert not {"false-sharing", "mixed"} & set(verdicts)


def test_neighbouring_lines_contend_only_as_a_pair(tmp_path):
    scene = Scene().play(*update(0, 0), read(0, 8, source=L1_HIT), write(1, 64))
    assert scene.verdicts(tmp_path) == ["unclear"]
    assert scene.verdicts(tmp_path, options=["--double-cl"]) == ["false-sharing"]
