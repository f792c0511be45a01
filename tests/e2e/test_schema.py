"""The .proto file is the schema: a third party can read a profile by it, and `hitmap dump` speaks its names."""
import importlib.util
import json

import pytest

import third_party_reader
from cluster import write_fleet
from harness import ROOT, hitmap, hitmap_json, run
from other_builds import FORMAT

TABLES_IN_FORMAT_1 = 28


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    folder = tmp_path_factory.mktemp("schema")
    run("protoc", "-I", ROOT / "proto", "--python_out", folder, "profile.proto", "wire.proto")
    found = importlib.util.spec_from_file_location("profile_pb2", folder / "profile_pb2.py")
    module = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    return module


@pytest.fixture(scope="module", params=["format-1", "format-2", "format-4", "constructed", "one host", "fleet"])
def profile(request, tmp_path_factory):
    if request.param.startswith("format-"):
        return ROOT / f"tests/fixtures/{request.param}.hitmap"
    path = tmp_path_factory.mktemp("profile") / "profile.hitmap"
    if request.param == "constructed":
        hitmap("merge", *write_fleet(path.parent, 2, scattered=50), "--keep", "all", "-o", path)
        return path
    fleet = request.getfixturevalue("make_fleet")("--hosts", 3, "--samples", 20000, "--cpu", "mixed", "--seed", 1)
    hitmap("merge", fleet.hosts if request.param == "fleet" else fleet.files[0], *fleet.symbols, "-o", path)
    return path


def test_a_third_party_reads_the_lines_that_c2c_shows(schema, profile):
    lines = third_party_reader.read(schema, profile.read_bytes(), ["lines"])["lines"]
    listed = third_party_reader.contended_lines(schema, profile.read_bytes())
    shown = hitmap_json("c2c", profile, "--show-all")["lines"]
    assert listed and len(lines) == len(listed)
    if hitmap_json("c2c", profile)["recordings"] > 1:  # one recording is shown by instance, as in perf
        assert sorted(line[2:] for line in listed) == sorted((line["lcl_hitm"], line["rmt_hitm"]) for line in shown)
    for (_, name, *_), line in zip(listed, lines):
        if line["kind"] in (schema.LINE_SYMBOLS, schema.LINE_TYPE, schema.LINE_SHARED_FILE):
            ours = [sum(each[column] for each in listed if each[1] == name) for column in (2, 3)]
            assert ours == [sum(each[key] for each in shown if each["object"] == name)
                            for key in ("lcl_hitm", "rmt_hitm")], name
    assert sum(line[2] + line[3] for line in listed) == sum(line["lcl_hitm"] + line["rmt_hitm"] for line in shown)


def test_dump_gives_every_table_and_column_by_name(schema, profile):
    dumped = hitmap_json("dump", profile)
    assert dumped["format"] == int(profile.stem[-1] if profile.stem.startswith("format-") else FORMAT)
    declared = schema.Tables.DESCRIPTOR.fields
    known = len(declared) if dumped["format"] == FORMAT else TABLES_IN_FORMAT_1
    assert list(dumped["tables"]) == [field.name for field in declared if field.number <= known]

    def as_number(cell):
        is_enum = isinstance(cell, str) and isinstance(getattr(schema, cell, None), int)
        return getattr(schema, cell) if is_enum else 0 if cell is None else cell

    names = [name for name in dumped["tables"] if not name.startswith("double_")]
    for name, rows in third_party_reader.read(schema, profile.read_bytes(), names).items():
        for number, row in enumerate(rows, 1):
            row["row"] = number
            if name == "recordings" and dumped["format"] < FORMAT:
                row["older_format"] = row["older_format"] or dumped["format"]
        assert [{key: as_number(cell) for key, cell in row.items()} for row in dumped["tables"][name]] == rows


def test_dump_reads_a_pipe_and_refuses_what_is_no_profile(tmp_path):
    fixture = ROOT / "tests/fixtures/format-1.hitmap"
    with open(fixture, "rb") as pipe:
        assert json.loads(hitmap("dump", "-", stdin=pipe).stdout) == hitmap_json("dump", fixture)
    (recording,) = write_fleet(tmp_path, 1)
    assert f"{recording}: offset 0: not a hitmap profile" in hitmap("dump", recording, status=1).stderr
    hitmap("dump", status=2)
    hitmap("dump", fixture, "--format", "csv", status=2)


def test_a_third_party_reads_a_profile_in_parts(schema):
    path = ROOT / "tests/fixtures/format-4-parts.hitmap"
    listed = third_party_reader.contended_lines(schema, path.read_bytes())
    assert sum(line[2] for line in listed) == hitmap_json("c2c", path)["trace"]["lcl_hitm"] > 0
