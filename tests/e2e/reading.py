"""What hitmap's reader makes of a recording, and what `perf script` makes of it, in comparable form."""
import json
import re
from types import SimpleNamespace

from harness import run, tool

MASK = 2**64 - 1


def read(path, **options):
    """Its description, with its samples as `.samples`."""
    lines = run(tool("dump_recording"), path, **options).stdout.splitlines()
    unsigned = ("ip", "time", "period", "address", "physical", "data_src")
    samples = [json.loads(line) for line in lines[1:]]
    for sample in samples:
        sample.update({key: sample[key] & MASK for key in unsigned})
        sample["stack"] = [word & MASK for word in sample["stack"]]
    return SimpleNamespace(**json.loads(lines[0]), samples=[SimpleNamespace(**sample) for sample in samples])


def count(path, *threads):
    """Its description, with the number of its samples as `.samples`. With a number of threads, it gets no id."""
    description, total = map(json.loads, run(tool("dump_recording"), "--count", *threads, path).stdout.splitlines())
    return SimpleNamespace(**description, **total)


def refusal(path):
    return run(tool("dump_recording"), path, status=1).stderr


SCRIPT_LINE = re.compile(r"\s*(?P<comm>.*?) +(?P<pid>-?\d+)/(?P<tid>-?\d+) +(?P<seconds>\d+)\.(?P<ns>\d{9}): +"
                         r"(?P<period>\d+) +(?P<event>\S.*?): +(?P<ip>[0-9a-f]+) \((?P<object>.*)\)$")


def perf_script(perf, path):
    """(time, event, pid, tid, ip, period, comm, path of the code) of each sample, sorted."""
    text = run(perf, "script", "-i", path, "-f", "--ns", "-G", "--no-itrace", "--no-inline", "--kallsyms", "/dev/null",
               "-F", "comm,pid,tid,time,period,event,ip,dso").stdout
    found = [SCRIPT_LINE.match(line) for line in text.splitlines()]
    return sorted((int(m["seconds"] + m["ns"]), m["event"], int(m["pid"]), int(m["tid"]), int(m["ip"], 16),
                   int(m["period"]), m["comm"], m["object"]) for m in found)


def as_perf_script(samples):
    return sorted((s.time, s.event, s.pid, s.tid, s.ip, s.period, s.comm or f":{s.tid}",
                   s.code["path"] if s.code else "[unknown]") for s in samples)
