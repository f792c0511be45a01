"""Machines that exist only as sysfs and procfs trees, and stand-ins for perf."""
import os

import perfdata

CAP_SYS_ADMIN, CAP_PERFMON = 1 << 21, 1 << 38

PEBS = {"type": "4", "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3", "events/mem-stores": "event=0xcd,umask=0x2",
        "caps/max_precise": "3", "format/event": "config:0-7", "format/umask": "config:8-15",
        "format/ldlat": "config1:0-15"}
AUXILIARY = {**PEBS, "events/mem-loads-aux": "event=0x03,umask=0x82"}
ATOM = {**PEBS, "events/mem-loads": "event=0xd0,umask=0x5,ldlat=3", "events/mem-stores": "event=0xd0,umask=0x6"}
IBS = {"type": "11", "format/cnt_ctl": "config:19"}
FILTERING_IBS = {**IBS, "format/swfilt": "config2:0"}


def machine(folder, pmus=(), paranoid=2, capabilities=CAP_PERFMON, more=()):
    """An environment in which hitmap sees these PMUs, permissions and further files."""
    files = {"proc/sys/kernel/perf_event_paranoid": paranoid,
             "proc/self/status": f"Name:\tx\nCapEff:\t{capabilities:016x}",
             **dict(more)}
    for pmu, contents in dict(pmus).items():
        files.update({f"sys/bus/event_source/devices/{pmu}/{leaf}": text for leaf, text in contents.items()})
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    return {**os.environ, "SYSFS_PATH": str(folder / "sys"), "PROCFS_PATH": str(folder / "proc"), "HOME": str(folder)}


def amd(family, model):
    return {"proc/cpuinfo": f"vendor_id\t: AuthenticAMD\ncpu family\t: {family}\nmodel\t\t: {model}\nstepping\t: 1"}


def fake_perf(folder, body):
    (folder / "fake-perf").write_text(f"#!/bin/sh\n{body}\n")
    (folder / "fake-perf").chmod(0o755)
    return "--perf", folder / "fake-perf"


def perf_with_ibs(folder, real_perf, trial=None, recording=None):
    """Its IBS gives a load with these details in a trial, and in a recording; with None, nothing. Its timer is real."""
    for name, details in ("trial", trial), ("recording", recording):
        simulated = perfdata.Recording(perfdata.Event("ibs_op//", perfdata.MEMORY, 11), cpu_id="AuthenticAMD,25,17,1")
        simulated.comm(10, "sh")
        if details is not None:
            simulated.load(10, 0x400000, **{"address": 0x7000, **details})
        simulated.write(folder / f"{name}.ibs")
    return fake_perf(folder, f"""
        case "$*" in *ibs_op*) ;; *) unset SYSFS_PATH PROCFS_PATH; exec {real_perf} "$@";; esac
        case "$*" in *while*) kind=trial;; *) kind=recording;; esac
        while [ "$1" != -o ]; do shift; done
        cat {folder}/$kind.ibs > "$2" """)
