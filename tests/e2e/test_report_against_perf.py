"""hitmap report and hitmap mem against perf 7.3: the same lines in the same order.

Each allowance made here is listed in docs/perf-differences.md. By default each set of options runs on one or two
recordings; with HITMAP_TEST_THOROUGH=1 it runs on all that it suits.
"""
import csv
import os
import re
import subprocess

import pytest

from harness import SHARED, hitmap, run
from perfdata import MEMORY
from report_support import grouped, with_stacks, write_symbols

THOROUGH = bool(os.environ.get("HITMAP_TEST_THOROUGH"))
RECORDINGS = SHARED / "recordings"
HEADINGS = ("# Samples:", "# Event count", "# Total weight", "# Overhead", "# Children")
NO_BINARY = ("[unknown]", "anon")
MEMORY_FILES = ["c2c-intel-cfl-hitm-6.8", "c2c-amd-ibs-ring-6.8", "mem-intel-weight-struct-5.17", "mem-intel-loads-4.4",
                "c2c-intel-cfl-fixed-6.8"]
GROUP_FILES = ["group-lost-samples-4.4", "i686-six-events-3.4", "group-4.14", "pipe-group-6.8", "hybrid-dummy-5.15"]


def comparable(text):
    """The rows and headings as lists of words, without what perf prints for no reason."""
    lines = []
    for line in text.splitlines():
        if line.startswith("#") and not " ".join(line.split()).startswith(HEADINGS):
            continue
        line = re.sub(r"IPC +\[IPC Coverage\] *$|-  +- +$", "", line)  # the hidden key's empty column
        line = re.sub(r"\[[k.]\] ", "", line)  # perf takes the tag from any one sample, even a callee's
        line = line.partition(" (time slices: ")[0].replace(" of events ", " of event ").replace("0x" + "0" * 16, "0" * 16)
        lines += [line.split()] if line.split() else []
    return lines


def uncut(theirs, ours):
    """perf cuts a command to the width of a column that it measured too early."""
    if len(theirs) != len(ours):
        return theirs
    return [full if len(word) >= 7 and full.startswith(word) and not re.fullmatch(r"[\d.%xa-f]+", full) else word
            for word, full in zip(theirs, ours)]


@pytest.fixture
def compare(reference_perf, tmp_path):
    """compare(view, path, options) requires equal reports. With no `symbols`, neither program gets any."""
    def check(view, path, options, symbols=None, cache=(), any_tie_order=False, has_junk=False):
        words = options.split()
        blind = ("--kallsyms", "/dev/null", "--symfs", tmp_path) if symbols is None else symbols
        command = ("mem", "report") if view == "mem" else ("report", "--no-branch-stack", "--itrace=e")
        theirs = comparable(run(reference_perf, *cache, *command, "--stdio", "--no-inline", "-i", path, *blind, *words,
                                stdin=subprocess.DEVNULL).stdout)
        # Given a cache, perf leaves ~/.debug out, and hitmap would search both.
        env = {**os.environ, "HOME": str(tmp_path)} if cache else None
        ours = comparable(hitmap(view, path, *(symbols or ()), *cache, *words, env=env).stdout)
        assert any(line[0] != "#" for line in ours)
        if has_junk:  # perf counts junk frames as callers in no binary, so of those rows only Self compares
            own_shares = [[line[1:] for line in lines if line[-1] in NO_BINARY and line[1] != "0.00%"]
                          for lines in (ours, theirs)]
            assert own_shares[0] == own_shares[1]
            ours, theirs = ([line for line in lines if line[-1] not in NO_BINARY] for lines in (ours, theirs))
        if any_tie_order:
            assert [line[0] for line in ours] == [line[0] for line in theirs]
            ours, theirs = sorted(ours), sorted(theirs)
        assert ours == [uncut(*pair) for pair in zip(theirs, ours)] and len(ours) == len(theirs)

    return check


def readable_by_perf():
    if not RECORDINGS.is_dir():
        return ["absent"]
    with open(RECORDINGS / "MANIFEST.tsv") as manifest:
        return [row["file"] for row in csv.DictReader(manifest, delimiter="\t")
                if row["reference_perf_reads_ok"].startswith(("yes", "partly")) and int(row["samples"])]


NOT_COMPARABLE = {
    ("-s pid,cpu,socket", "mem-intel-weight-struct-5.17"): "perf prints every socket as unknown",
    ("--group --group-sort-idx 1", "pipe-group-6.8"): "perf refuses the option on a pipe",
    ("--group --group-sort-idx 1", "hybrid-dummy-5.15"): "only the leader has samples, so perf's rows are in no order",
    ("--group -H", "pipe-group-6.8"): "perf adds Children to a pipe that has no stacks",
    ("-s comm -d [kernel.kallsyms]", "pipe-group-6.8"): "it has no kernel samples",
    ("-d [kernel.kallsyms] --percentage relative", "pipe-group-6.8"): "it has no kernel samples",
}


def spread(option_sets, files):
    """Deals the files out to the sets of options."""
    if THOROUGH:
        return [(options, file) for options in option_sets for file in files if (options, file) not in NOT_COMPARABLE]
    return [(options, files[i % 2]) for i, options in enumerate(option_sets)]


@pytest.mark.parametrize("name", readable_by_perf())
def test_every_recording(compare, reference_perf, name):
    compare("report", RECORDINGS / name, "-n --show-total-period --no-children -g none")
    theirs = run(reference_perf, "report", "--stats", "-i", RECORDINGS / name, stdin=subprocess.DEVNULL).stdout
    # perf gives up on the statistics of some pipes, and skips a short record in one without counting it.
    if "TOTAL" in theirs and name != "pipe-throttled-3.4.data":
        ours = hitmap("report", "--stats", RECORDINGS / name).stdout
        assert ours.partition("Aggregated stats:")[2].splitlines()[1:] == theirs.strip().splitlines()[1:]


@pytest.mark.parametrize("options, name", spread([
    "-s mem,sym,dso,snoop,tlb,locked", "-s mem", "-s snoop,blocked", "-s sym,symbol_daddr,dso_daddr",
    "-s phys_daddr,data_page_size", "-s local_weight,local_ins_lat,local_p_stage_cyc",
    "-s weight,ins_lat", "-s pid,cpu,socket", "-s tgid", "-F overhead,op,cache,memory,snoop,dtlb,dso",
    "-F weight1,weight2,weight3,sample,period,dso", "-F overhead,sample -s dso,sym", "-F cache,memory", "-F +period -s dso",
    "-H -s comm,dso,sym", "-H -s {dso,snoop},tlb --percent-limit 2", "-H -F overhead,cache,dtlb,dso,locked",
    "--group -s dso,tlb", "-s tlb --percent-limit 5",
], MEMORY_FILES))
def test_memory_keys_and_fields(compare, options, name):
    compare("mem", RECORDINGS / f"{name}.data", options)


def test_code_addresses(compare):
    compare("mem", RECORDINGS / "c2c-intel-cfl-hitm-6.8.data", "-s dso,sym,symbol_iaddr -d libc.so.6,problem1.out")


def test_cache_lines(compare):
    compare("mem", RECORDINGS / "c2c-amd-ibs-ring-6.8.data", "-s dcacheline --percent-limit 0.05", any_tie_order=True)


@pytest.mark.parametrize("options, name", spread([
    "--group", "--no-group", "--no-group --no-skip-empty --percent-limit 3", "--group --no-skip-empty",
    "--group --group-sort-idx 1", "--group -H", "-s dso --show-cpu-utilization", "-s comm -d [kernel.kallsyms]",
    "-d [kernel.kallsyms] --percentage relative", "-s dso,overhead", "-s sample,dso", "-s +pid", "-F overhead_us,period,dso",
], GROUP_FILES))
def test_groups_and_orders(compare, options, name):
    compare("report", RECORDINGS / f"{name}.data", "-n " + options)


@pytest.mark.parametrize("options", ["--pid 1030848 -s pid", "--tid 1030850,1030853", "-C 0,2-3 -s cpu", "-c problem1.out",
                                     "--time 25%/2", "--time 0%-10%,90%-100%"])
def test_filters(compare, options):
    compare("report", RECORDINGS / "c2c-intel-cfl-hitm-6.8.data", "-n " + options)


@pytest.mark.parametrize("options", ["", "-g none", "--no-children", "-g callee", "--no-children -G", "-g graph,10,period",
                                     "--no-children -g fractal", "--no-children -g flat", "--no-children -g folded,count",
                                     "-s sym -c app -g none", "--percent-limit 18"])
def test_call_graphs(compare, tmp_path, options):
    compare("report", with_stacks().write(tmp_path / "perf.data"), options, write_symbols(tmp_path))


@pytest.mark.parametrize("name", ["lbr-callstack-5.4", "raw-callchain-lbr-3.4", "c2c-intel-cfl-callchain-throttle-6.8"])
def test_children_in_real_stacks(compare, name):
    compare("report", RECORDINGS / f"{name}.data", "-s dso -g none", has_junk=name != "lbr-callstack-5.4")


def test_memory_samples_with_stacks(compare, tmp_path):
    recording = with_stacks(MEMORY)
    compare("mem", recording.write(tmp_path / "perf.data"), "-s dso,sym", write_symbols(tmp_path))


@pytest.mark.parametrize("options", ["", "--no-skip-empty", "--group-sort-idx 2", "--group-sort-idx 1", "-S lex", "-H"])
def test_a_group_with_an_empty_member(compare, tmp_path, options):
    compare("report", grouped().write(tmp_path / "perf.data"), "-n " + options, write_symbols(tmp_path))


@pytest.mark.parametrize("host, view, options", [
    (0, "report", "--group -n"), (0, "mem", "-s mem,sym,dso,snoop,tlb,locked"), (1, "mem", "-s mem,sym,dso,snoop,tlb,locked"),
    (2, "mem", "-F overhead,op,cache,memory,snoop,dtlb,sym,dso")])
def test_simulated_hosts(compare, make_fleet, host, view, options):
    fleet = make_fleet("--hosts", 3, "--cpu", "mixed", "--samples", 3000)
    (kallsyms,) = fleet.buildid.glob("*kernel*/*/kallsyms")
    compare(view, fleet.files[host], options, symbols=("--kallsyms", kallsyms), cache=fleet.symbols)


WORKLOAD = r"""
#include <stdlib.h>
#include <string.h>
volatile unsigned long sink;
void leaf(long rounds) { while (rounds--) sink += rounds; }
void touch(void) { memset(malloc(1 << 20), 1, 1 << 20); leaf(5000000); }
void recurse(int depth) { if (depth) recurse(depth - 1); leaf(10000000); }
int main(void) { touch(); recurse(3); return 0; }
"""


@pytest.fixture(scope="module")
def fresh_recording(reference_perf, system_perf, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fresh")
    (folder / "workload.c").write_text(WORKLOAD)
    run("cc", "-O0", "-g", "-no-pie", "-o", folder / "workload", folder / "workload.c")
    run(system_perf, "record", "-N", "-g", "-d", "-e", "{cpu-clock:u,page-faults/period=1/u}", "-o", folder / "perf.data",
        folder / "workload")
    return folder / "perf.data"


@pytest.mark.parametrize("options", ["-n --no-children -g none -d workload", "-g none -U -s sym --no-group -d workload,none",
                                     "--no-children -g none -s dso,pid", "--no-children -g none -S leaf,recurse -s srcline"])
def test_a_fresh_recording(compare, fresh_recording, options):
    compare("report", fresh_recording, options, symbols=())
