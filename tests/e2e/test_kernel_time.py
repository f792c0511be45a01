"""The timer stays out of the kernel, and coverage says how much time it left there."""
from harness import hitmap, hitmap_json
from perfdata import KERNEL_START, PLAIN, Event, Field, Recording

# Spends nearly all of its time in the kernel, until the limit ends it.
IN_KERNEL = "sh", "-c", "ulimit -t 1; exec cat /dev/urandom >/dev/null"


def test_the_kernels_time_is_apart_from_the_programs(tmp_path):
    for host in "a", "b":
        timer = Event("cpu-clock:u", PLAIN | Field.REGS_USER, type=1, period=250_000, user_registers=0xFF)
        recording = Recording(timer, Event("kernel_time", PLAIN, type=1, period=10_000_000), host=host)
        recording.sample(10, 0x400000, registers=[0] * 8, count=400)
        recording.sample(10, KERNEL_START, event=1, count=60)
        recording.write(tmp_path / f"{host}.data")
    coverage = hitmap_json("hunt", tmp_path, status=None)["coverage"]
    assert (coverage["cpu_seconds"], coverage["kernel_cpu_seconds"]) == (0.2, 1.2)
    assert "1.20 s of CPU time in 2 recordings" in hitmap("hunt", tmp_path, status=None).stdout


def test_a_real_recording_measures_it_where_it_may(system_perf, tmp_path):
    for options in (), ("--all-user",):
        record = "record", "--method", "timer", *options
        hitmap(*record, "--", *IN_KERNEL, cwd=tmp_path)
        seconds = hitmap_json("hunt", cwd=tmp_path, status=None)["coverage"]["kernel_cpu_seconds"]
        if "kernel_time" in hitmap(*record, "--dry-run", "true").stdout:
            assert not options and 0.5 < seconds < 1.5
        else:
            assert seconds is None
