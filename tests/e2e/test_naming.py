"""Fields named from the instruction and DWARF, against the addresses that the programs really touch."""
import os
import platform
from collections import defaultdict

import pytest

from harness import hitmap_json, run
from naming_programs import build, is_right, names_in, parts, perf_names, require_program, truth_of

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the programs single-step x86-64")

NAMING_STACK = 5

QUICK = [
    ("gcc", "-O0 -gdwarf-4"),
    ("gcc", "-O2 -gdwarf-5"),
    ("gcc", "-O2 -gdwarf-4 -gsplit-dwarf -fno-pie -no-pie"),
    ("clang", "-O2 -gdwarf-5 -gsplit-dwarf -fPIC"),
    ("g++", "-O2 -gdwarf-4 -fdebug-types-section"),
    ("clang++", "-O0 -gdwarf-5"),
]
ALL = QUICK + [("gcc", "-O2 -flto -fcf-protection"), ("g++", "-O2 -flto"), ("gcc", "-O2 -static -march=native")] + [
    (compiler, f"{level} -gdwarf-{version} {split}".strip())
    for compiler in ("gcc", "clang", "g++", "clang++")
    for level in ("-O0", "-O1", "-O2", "-O3", "-Os")
    for version in (4, 5)
    for split in ("", "-gsplit-dwarf")
]
ALL = list(dict.fromkeys(ALL))
BUILDS = ALL if os.environ.get("HITMAP_NAMING_ALL") else QUICK


def judge(binary):
    """The accesses with a wrong name, those that should have had one, and how many have a right one."""
    names = names_in(binary)
    wrong, unnamed, right = [], [], 0
    for address, touches in truth_of(run(binary).stdout).items():
        name = names[address]
        if not name.field:
            if "named_" in name.function:
                unnamed.append((hex(address), name, touches[0]))
        elif all(is_right(name.field, paths) for paths in touches):
            right += 1
        else:
            wrong.append((hex(address), name, touches))
    return wrong, unnamed, right


@pytest.mark.parametrize("compiler, flags", BUILDS)
def test_every_field_is_named_and_none_wrongly(tmp_path, compiler, flags):
    wrong, unnamed, right = judge(build(tmp_path, compiler, flags))
    assert wrong == []
    assert unnamed == []
    assert right >= 12


@pytest.mark.parametrize("compiler, flags", BUILDS if BUILDS is ALL else [QUICK[0], QUICK[1], ("g++", "-O2")])
def test_whatever_perf_names_rightly_is_named(tmp_path, reference_perf, compiler, flags):
    binary = build(tmp_path, compiler, flags)
    names, truth = names_in(binary), truth_of(run(binary).stdout)
    theirs = perf_names(reference_perf, binary, truth, tmp_path)
    right = [
        address for address, (_, _, field) in theirs.items()
        if all(any(parts(field.split(":")[0])[-1] in parts(path) for path in paths) for paths in truth[address])
    ]
    # In a trap, perf is right by luck: it ignores the index, or believes one of two casts.
    assert [names[a] for a in right if not names[a].field and "trap_" not in names[a].function] == []
    assert right or BUILDS is ALL, "perf named nothing, so nothing was compared"
    print(f"{compiler} {flags}: {len(truth)} accesses, {sum(bool(names[a].field) for a in truth)} named, {len(right)} by perf")


def test_report_by_type_on_a_real_recording(tmp_path, system_perf):
    binary = build(tmp_path, "gcc", "-O2")
    run(system_perf, "record", "-N", "-e", "page-faults:u", "-c", 1, "-d", "-o", tmp_path / "perf.data", binary)
    rows = hitmap_json("report", tmp_path / "perf.data", "-s", "sym,type,typeoff")["tables"][0]["rows"]
    found = {(row["sym"], row["type"], row["typeoff"], row["samples"][0]) for row in rows}
    assert found >= {
        ("named_nested", "struct session", "struct session +0x20 (tx.errors)", 1),
        ("named_chain", "struct session", "struct session +0x28 (peer)", 2),
        ("named_walk", "slot_t", "slot_t +0x8 (misses)", 3),
    }


def test_debug_file_beside_a_stripped_binary(tmp_path):
    binary = build(tmp_path, "gcc", "-O2")
    expected = names_in(binary)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", binary, "program.debug", cwd=tmp_path)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", binary, cwd=tmp_path)
    assert names_in(binary) == expected
    assert any(name.field == "tx.errors" for name in expected.values())


def test_types_that_dwz_moved_to_a_shared_file(tmp_path):
    binary = build(tmp_path, "gcc", "-O2")
    expected = names_in(binary)
    run("cp", binary, tmp_path / "twin")
    run(require_program("dwz"), "-m", tmp_path / "common.debug", binary, tmp_path / "twin")
    assert names_in(binary) == expected


def test_without_dwarf_only_the_width_is_known(tmp_path):
    names = names_in(build(tmp_path, "gcc", "-O2 -g0"))
    assert not any(name.type for name in names.values())
    assert [name.width for name in names.values() if name.function == "named_nested"] == [2, 4]


@pytest.fixture(scope="module")
def leaves_by_function(tmp_path_factory):
    """Which leaves each function touches, which is the same on every machine."""
    binary = build(tmp_path_factory.mktemp("native"), "gcc", "-O0")
    names = names_in(binary)
    leaves = defaultdict(list)
    for address, touches in truth_of(run(binary).stdout).items():
        leaves[names[address].function] += touches
    return leaves


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -fPIC -gdwarf-4"])
def test_arm64(tmp_path, leaves_by_function, flags):
    """The code is not run: its names are held against what the same functions touch on x86-64."""
    claimed = defaultdict(set)
    for name in names_in(build(tmp_path, "aarch64-linux-gnu-gcc", f"{flags} -march=armv8.1-a")).values():
        is_local = name.naming == NAMING_STACK or "*" in name.type
        if name.field and not is_local:
            claimed[name.function].add(name.field)
    for function, touches in leaves_by_function.items():
        for field in claimed[function]:
            assert any(is_right(field, paths) for paths in touches), (function, field)
        if function.startswith("named_"):
            for paths in touches:
                assert any(is_right(field, paths) for field in claimed[function]), (function, paths)
