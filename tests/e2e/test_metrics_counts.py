"""perf stat output as people save it: each form gives the clean file's result, or names the fault."""
import json
import re

import pytest

from event_data import metric, stat_line, write_model
from harness import hitmap, hitmap_json, run

CLEAN = """\
# started on Thu Jan  1 00:00:00 2026

2000.50;msec;task-clock;2000500000;100.00;1.000;CPUs utilized
3000;;cpu/event=0x10,umask=0x1/;1000000000;50.00;1.500;K/sec
;;;;;0.25;stalled cycles per insn
1000;;ANY.E1;1000000000;50.00;;
<not supported>;;LOW.E0;0;100.00;;
2000000000;ns;duration_time;2000000000;100.00;;
"""
EXPECTED = {"clock": 2000.5, "ratio": 3, "rate": 500, "absent": None}

# (event, unit, half of its count, percent)
HALVES = [("task-clock", "msec", "1000.25", "100.00"), ("cpu/event=0x10,umask=0x1/", "", "1500", "50.00"),
          ("ANY.E1", "", "500", "50.00")]


def halves(prefix, duration_ns=None, middle=""):
    lines = [f"{prefix}{value};{unit};{name};{middle}500000000;{percent};;\n" for name, unit, value, percent in HALVES]
    return "".join(lines) + (f"{prefix}{duration_ns};;duration_time;{middle}1;100.00;;\n" if duration_ns else "")


def json_halves(**keys):
    objects = [{**keys, "counter-value": f"{float(value):f}", "unit": unit, "event": name, "event-runtime": 500000000,
                "pcnt-running": float(percent), "metric-value": 0.5} for name, unit, value, percent in HALVES]
    return "".join(json.dumps(each, separators=(", ", " : ")) + "\n" for each in objects)


def with_decimal_commas(text):
    return re.sub(r"(?<=\d)\.(?=\d{1,6}\b)", ",", text)


INTERVALS = halves("     1.000000000;") + halves("     2.000000000;")
JSON = json_halves(interval=1.0, cpu="0") + json_halves(interval=2.0, cpu="0")
PER_SOCKET = halves("S0;4;", 2 * 10**9) + halves("S1;4;", 2 * 10**9)

TABLE = """
 Performance counter stats for './app -n 3':

          2,000.50 msec task-clock                       #    1.000 CPUs utilized
             3,000      cpu/event=0x10,umask=0x1/        #    1.500 K/sec                    (50.00%)
                                                  #    0.25  stalled cycles per insn  (50.00%)
                        TopdownL1 (cpu_core)             #     30.2 %  tma_backend_bound
             1,000      ANY.E1                                                               (50.00%)
   <not supported>      LOW.E0
 1,234,567,890,123      ANY.E2

       2.000000000 seconds time elapsed

       1.900000000 seconds user
       0.100000000 seconds sys

Some events weren't counted. Try disabling the NMI watchdog:
\techo 0 > /proc/sys/kernel/nmi_watchdog
"""
HEADING = " Performance counter stats for 'system wide':\n\n"
CLOSING = "\n       2.000000000 seconds time elapsed\n"
INTERVAL_HEADING = "#           time             counts unit events\n"


def table_halves(prefix="", cgroup=""):
    return "".join(f"{prefix}{float(value):18,.{2 if unit else 0}f} {unit:4} {name:32} {cgroup}  ({percent}%)\n"
                   for name, unit, value, percent in HALVES)


def in_locale(text, separator, mark):
    return re.sub(r"(?<=\d)[.,](?=\d+\b)(?!\d{9} +\d)", lambda found: separator if found[0] == "," else mark, text)


TABLE_INTERVALS = INTERVAL_HEADING + table_halves("     1.000000000 ") + table_halves("     2.000000000 ")

TABLE_FORMS = {
    "clean": TABLE,
    **{f"in a locale with {separator!r} and {mark!r}": in_locale(TABLE, separator, mark) for separator, mark in [
        ("", "."), ("", ","), (".", ","), (" ", ","), ("\u202f", ","), ("\u00a0", ","), ("'", "."), ("\u2019", ".")]},
    "in Latin-1": in_locale(TABLE, "\u00a0", ",").encode("latin-1"),
    "in India": TABLE.replace("1,234,567,890,123", "12,34,56,78,90,123"),
    "with CRLF in UTF-16": TABLE.replace("\n", "\r\n").encode("utf-16"),
    "with its spaces squeezed": re.sub(r"(?m)^ ", "", re.sub(" +", " ", TABLE)),
    "in colour": re.sub(r"[\d,.]+|#", "\033[1;31m\\g<0>\033[m", TABLE),
    "with tabs": re.sub("  +", "\t", TABLE),
    "from a web page": TABLE.replace(" ", "\u00a0"),
    "among other output": "$ perf stat ./app\n12 items done\n" + TABLE + "7 files removed\n",
    "of an old perf": TABLE.replace("2,000.50 msec task-clock", "2000.500000 task-clock (msec)").replace(
        "(50.00%)", "[50.00%]"),
    "of repeats": TABLE.replace("  (50", "( +-  0.12% )  (50").replace("       2.000000000", """
         # Table of individual measurements:
         2.100 (+0.100) ##
         1.900 (-0.100) #

         # Final result:
         2.000 +- 0.100"""),
    "twice": (HEADING + table_halves() + CLOSING.replace("2.", "1.")) * 2,
    "per CPU": HEADING + table_halves("CPU0 ") + "CPU0     # 0.25 per insn\n" + table_halves("CPU1 ") + CLOSING,
    "per core": HEADING + table_halves("S0-D0-C0   2 ") + table_halves("S0-D0-C1   2 ") +
                "S0-D0-C2   0    <not counted>      ANY.E1\n" + CLOSING,
    "per thread": HEADING + table_halves("  GC Thread#0-12 ") + table_halves("  7 of 9-13 ") + CLOSING,
    "per cgroup": HEADING + table_halves(cgroup="a") + table_halves(cgroup="b/c") + CLOSING,
    "of intervals": TABLE_INTERVALS,
    "of intervals in German": in_locale(TABLE_INTERVALS, ".", ","),
    "of intervals among output": TABLE_INTERVALS.replace("     2.", INTERVAL_HEADING + "12 done\nworking...     2.", 1),
    "of intervals with a summary": TABLE_INTERVALS + HEADING + table_halves("CPU0 ") + CLOSING.replace("2.", "3."),
    "of intervals with a bare summary": TABLE_INTERVALS + table_halves() + CLOSING.replace("2.", "3."),
}

FORMS = {
    **{f"a table {name}": text for name, text in TABLE_FORMS.items()},
    "clean": CLEAN,
    **{f"separator {separator!r}": CLEAN.replace(";", separator) for separator in (",", "\t", "|", ":", " ", ", ")},
    "decimal commas": with_decimal_commas(CLEAN),
    "decimal commas between commas": with_decimal_commas(CLEAN).replace(";", ","),
    "the same in intervals": with_decimal_commas(INTERVALS).replace(";", ","),
    "the same per socket": with_decimal_commas(PER_SOCKET).replace(";", ","),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "UTF-8 mark": "\ufeff" + CLEAN.split("\n", 2)[2],
    "UTF-16": CLEAN.encode("utf-16"),
    "quoted": re.sub(r"[^;\n]+", r'"\g<0>"', CLEAN).replace(";", ","),
    "quoted intervals": re.sub(r"[^;\n]+", r'"\g<0>"', INTERVALS),
    "whole numbers with a point": re.sub(r"\b(?<!\.)(\d{4,});", r"\1.0;", CLEAN),
    "stray output": 'WARNING: 3, 4; x\n{"level": "info"}\n' +
                    CLEAN.replace("1000;;", "done 12 items in 5 50.00\n1000;;"),
    "intervals": INTERVALS,
    "summary": INTERVALS + halves("   summary;") + halves("   summary;"),
    "summary with no column": INTERVALS + halves(""),
    "an interval with a hole": INTERVALS + "3.0;<not counted>;;ANY.E1;0;0.00;;\n3.0;77;msec;task-clock;1;100.00;;\n",
    "a last interval cut short": INTERVALS + "3.0;77;msec;task-clock;1;100.00;;\n",
    "an interval slept through": halves("0.5;") + halves("1.0;") + "".join(
        f"2.0;<not counted>;{unit};{name};0;100.00;;\n" for name, unit, *_ in HALVES),
    "per CPU": halves("CPU0;", 2 * 10**9) + halves("CPU1;"),
    "per socket": PER_SOCKET,
    "per core": halves("S0-D0-C0;2;", 2 * 10**9) + halves("S0-D0-C1;2;") +
                "S0-D0-C2;0;<not counted>;;ANY.E1;0;100.00;;\n",
    "per thread": halves("a b-12;", 2 * 10**9) + halves("c-13;") + "d-14;<not counted>;;ANY.E1;0;100.00;;\n",
    "per cgroup": halves("", 2 * 10**9, "a;") + halves("", None, "a-b/c;"),
    "repeats": re.sub(r"^([^;\n]+;[^;]*;[^;]+;)", r"\g<1>0.12%;", CLEAN, flags=re.M),
    "appended runs": ("# started on Thu\n\n" + halves("", 10**9)) * 2,
    "user space only": CLEAN.replace("/;", "/u;").replace("E1;", "E1:u;").replace("clock;", "clock:u;"),
    "clock in nanoseconds": CLEAN.replace("2000.50;msec", "2000500000;"),
    "JSON": JSON,
    "JSON with a summary": JSON + json_halves(cpu="0"),
    "JSON with decimal commas": with_decimal_commas(JSON),
    "JSON with nan": JSON.replace(": 0.5}", ": -nan}"),
    "JSON array": json.dumps([json.loads(line) for line in JSON.splitlines()]),
    "JSON indented": json.dumps([json.loads(line) for line in JSON.splitlines()], indent=2),
}

FAULTS = {
    "cut short": (CLEAN + "12;;ANY.E2;10", "line 9: no running time"),
    "thousands": (CLEAN.replace("3000;", "3,000;"), "line 4: the count '3,000' may have a thousands separator"),
    "many thousands": (CLEAN.replace("3000;", "3.000.000;"), "line 4: the count '3.000.000'"),
    "thousands between commas": (CLEAN.replace(";", ",").replace("\n1000,", "\n1,000,000,"), "line 6: "),
    "rounded by a spreadsheet": (CLEAN.replace("3000;", "3.0E+09;"), "line 4: the count '3.0E+09'"),
    "negative": (CLEAN.replace("3000;", "-3000;"), "line 4: the count '-3000'"),
    "too large": (CLEAN.replace("3000;", "9" * 21 + ";"), "line 4: the count"),
    **{f"{word!r} for a count after {prefix}": (halves(prefix).replace("1000.25", word) + halves(prefix),
                                                "line 1: the count is not a number")
       for word in ("NaN", "") for prefix in ("1.0;", "S0;4;")},
    "output run into a line": (CLEAN.replace("\n1000;", "\nworking...1000;"), "line 6: the count is not a number"),
    "output run into JSON": ("working..." + JSON, "line 1: other output"),
    "JSON cut short": (JSON[:-20], "line 6: it is not valid JSON"),
    "JSON nested deep": (JSON + '{"counter-value": ' + "[" * 9000 + "\n", "line 7: it is not valid JSON"),
    "a long line": (CLEAN + "1;;" + "x" * 20000 + ";1;100.00\n", "line 9: it is longer than"),
    "units that change": (INTERVALS.replace("msec", "ns", 1), "line 4: task-clock is in 'msec'"),
    "two hosts": ("# hitmap: host=a\n" + CLEAN + "# hitmap: host=b\n" + CLEAN, "line 10: host is 'b'"),
    "runs of other events": (CLEAN + "# started on\n" + stat_line("ANY.E2", 1), "give each run its own file"),
    "nested cgroups": (halves("", None, "a;") + halves("", None, "a/b;"), "cgroup 'a/b'"),
    "a table that may mean 1.234": (HEADING + "  1.234  cycles\n", "whether '.' groups thousands or marks decimals"),
    "a table with both marks": (HEADING + "  1.234  cycles\n" + CLOSING, "line 5: some numbers up to here imply"),
    **{f"a table with {count}": (TABLE.replace("3,000", count), f"line 5: the count '{count}' is not a number")
       for count in ("3,0", "3,0000", "3000,000", "0,300", "3,000,00", "3,000.000", "9" * 21)},
    **{f"a table with {count}": (TABLE.replace("3,000", count), f"line 5: '{count}")
       for count in ("-3,000", "3.0E+09", "3k", "working...3,000", "> 3,000", "3  000")},
    "a table cut between CPUs": (HEADING + table_halves("CPU0 "), "the table is cut short"),
    "a table cut in a line": (TABLE[:TABLE.index("ANY.E1") + 5], "line 8: the table is cut short"),
    "a table with no heading": (table_halves() + CLOSING, "line 5: a table ends here whose heading"),
    "a table of metrics only": (HEADING + " GHz   insn per cycle\n 3.00   1.50\n" + CLOSING, "--metric-only"),
    "no counts": ("# started on Thu\n\n", "holds no counts"),
}


@pytest.fixture(scope="module")
def event_dir(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("events"), [
        metric("clock", ["task-clock"]), metric("ratio", ["ANY.E0", "ANY.E1"], "a / b"),
        metric("rate", ["ANY.E1"], "a / DURATIONTIMEINSECONDS"), metric("absent", ["ANY.E1", "LOW.E0"])])


def save(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def pooled(source, event_dir, chosen="all"):
    report = hitmap_json("metrics", "report", source, "--event-dir", event_dir, "-M", chosen)
    return {row["name"]: row["pooled"] for row in report["metrics"]}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_the_clean_result(tmp_path, event_dir, form):
    assert pooled(save(tmp_path / "counts", FORMS[form]), event_dir) == EXPECTED


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_and_nothing_is_written(tmp_path, fault):
    text, message = FAULTS[fault]
    done = hitmap("collect", save(tmp_path / "bad.csv", text), "-o", tmp_path / "out.hitmap", status=1)
    assert "bad.csv" in done.stderr and message in done.stderr
    assert not (tmp_path / "out.hitmap").exists()


@pytest.mark.parametrize("lines, expected", [
    # Named by a plan; then told apart by running time; then by a name coming up again.
    ([("ANY.E0:TOY.g1", 10, 5), ("ANY.E2:TOY.g1", 1, 5), ("ANY.E0:TOY.g2", 12, 5), ("ANY.E1:TOY.g2", 4, 5)], 3),
    ([("ANY.E0", 10, 5), ("ANY.E2", 1, 5), ("ANY.E1", 4, 6), ("ANY.E0", 12, 6)], 3),
    ([("ANY.E0", 10, 5), ("ANY.E2", 1, 5), ("ANY.E0", 12, 5), ("ANY.E1", 4, 5)], 3),
    ([("ANY.E0", "<not counted>", 0), ("ANY.E0", 12, 6), ("ANY.E1", 4, 7)], 3),
    ([("ANY.E0", "<not counted>", 0), ("ANY.E1", 4, 7)], None),
    ([("ANY.E0:u", 12, 5), ("ANY.E1", 4, 5)], None),
])
def test_a_metric_takes_the_copies_of_its_own_group(tmp_path, event_dir, lines, expected):
    text = "".join(stat_line(name, value, running_ns, "40.00") for name, value, running_ns in lines)
    assert pooled(save(tmp_path / "counts", text), event_dir, "ratio") == {"ratio": expected}


def test_a_table_without_its_closing_line_gives_all_but_rates(tmp_path, event_dir):
    text = TABLE[:TABLE.index("\n       2.0")]
    assert pooled(save(tmp_path / "counts", text), event_dir) == {**EXPECTED, "rate": None}


def test_a_table_says_which_counts_took_turns(tmp_path, event_dir):
    source = save(tmp_path / "counts", TABLE.replace("(50.00%)", "(37.50%)", 1))
    [row] = hitmap_json("metrics", "report", source, "--event-dir", event_dir, "-M", "ratio")["metrics"]
    assert (row["split"], row["running_percent"]) == (True, 37.5)


def test_a_count_in_an_unknown_unit_gives_no_value(tmp_path, event_dir):
    text = CLEAN.replace(";msec;", ";MSEC;").replace("1000;;", "1000;Bytes;")
    assert set(pooled(save(tmp_path / "counts", text), event_dir).values()) == {None}


def test_a_cpu_with_no_count_gives_no_total(tmp_path, event_dir):
    text = halves("CPU0;") + "CPU1;<not counted>;;ANY.E1;0;100.00;;\n"
    assert pooled(save(tmp_path / "counts", text), event_dir, "ratio") == {"ratio": None}


@pytest.mark.parametrize("spelling", ["UNC_CHA_CLOCKTICKS [uncore_cha_{}]", "uncore_cha_{}/unc_cha_clockticks/",
                                      "uncore_cha_{}/event=0x1/", "UNC_CHA_CLOCKTICKS:TOY.g1"])
def test_boxes_add_up(tmp_path, spelling):
    folder = write_model(tmp_path / "events", [metric("all_boxes", ["UNC_CHA_CLOCKTICKS"]),
                                               metric("one_box", ["UNC_CHA_CLOCKTICKS:one_unit"])])
    # Each of three PMUs runs for a second on each of two sockets.
    text = "".join(stat_line(spelling.format(box), 200, 2 * 10**9 + box) for box in range(3))
    text += stat_line("duration_time", 10**9)
    assert pooled(save(tmp_path / "counts", text), folder) == {"all_boxes": 600, "one_box": 100}


@pytest.mark.parametrize("facts, boxes", [("", 1), ("# hitmap: SOCKET_COUNT=2\n# hitmap: CHAS_PER_SOCKET=3\n", 2)])
def test_some_boxes_do_not_pass_for_all(tmp_path, facts, boxes):
    folder = write_model(tmp_path / "events", [metric("total", ["UNC_CHA_CLOCKTICKS"])])
    text = facts + "".join(stat_line(f"uncore_cha_{box}/event=0x1/", 200) for box in range(boxes))
    assert pooled(save(tmp_path / "counts", text), folder) == {"total": None}
    assert pooled(save(tmp_path / "counts", text + stat_line("UNC_CHA_CLOCKTICKS", 600, 7)), folder) == {"total": 600}


@pytest.mark.parametrize("options", [["-x,"], ["-j"], ["-x;", "-r", "2"], ["-x,", "-I", "20"], ["-j", "-I", "20"],
                                     [], ["-r", "2", "--table"], ["-I", "20"]])
def test_what_perf_really_writes(tmp_path, system_perf, options):
    folder = write_model(tmp_path / "events", [metric("faults", ["page-faults"])])
    run(system_perf, "stat", *options, "-o", tmp_path / "counts", "-e", "page-faults,task-clock", "sleep", "0.07")
    counts = re.findall(r'(\d+)[,; ]{2,}page-faults|"(\d+)\.0+", "unit" : "", "event" : "page',
                        (tmp_path / "counts").read_text())
    total = sum(int(in_csv or in_json) for in_csv, in_json in counts)
    assert total > 0 and pooled(tmp_path / "counts", folder) == {"faults": total}
