"""Small event data for made-up CPU models, in perfmon's layout and in that of perf list -j."""
import json
from pathlib import Path

ALIASES = "abcdefghijklmnopqrstuvwxyz"
TOPDOWN = [f"PERF_METRICS.{name}" for name in ("FRONTEND_BOUND", "BAD_SPECULATION", "RETIRING", "BACKEND_BOUND")]
CYCLES, INSTRUCTIONS = "CPU_CLK_UNHALTED.THREAD", "INST_RETIRED.ANY"


def event(name, code, umask, counters, **more):
    return {"EventName": name, "EventCode": code, "UMask": umask, "Counter": counters, **more}


# Four general counters, of which LOW events can use two and ONLY0 events one.
CORE_EVENTS = [
    event(INSTRUCTIONS, "0x00", "0x01", "Fixed counter 0"),
    event(CYCLES, "0x00", "0x02", "Fixed counter 1"),
    event("CPU_CLK_UNHALTED.THREAD_P", "0x3c", "0x00", "0,1,2,3"),
    event("CPU_CLK_UNHALTED.REF_TSC", "0x00", "0x03", "Fixed counter 2"),
    event("TOPDOWN.SLOTS", "0x00", "0x04", "Fixed counter 3"),
    *(event(f"ANY.E{n}", "0x10", hex(n + 1), "0,1,2,3", CounterHTOff="0,1,2,3,4,5,6,7") for n in range(8)),
    *(event(f"LOW.E{n}", "0x20", hex(n + 1), "0,1") for n in range(4)),
    *(event(f"ONLY0.E{n}", "0x30", hex(n + 1), "0") for n in range(2)),
    *(event(f"OCR.E{n}", "0x2A,0x2B", "0x01", "0,1,2,3", MSRIndex="0x1a6,0x1a7", MSRValue=hex(0x100 + n))
      for n in range(3)),
    *(event(f"FRONT.E{n}", "0xc6", "0x01", "0,1,2,3", MSRIndex="0x3F7", MSRValue=hex(0x11 + n), TakenAlone="1")
      for n in range(2)),
]

UNCORE_EVENTS = [
    event("UNC_CHA_CLOCKTICKS", "0x01", "0x00", "0,1,2,3", Unit="CHA"),
    *(event(f"UNC_CHA_OCCUPANCY.E{n}", "0x36", hex(n + 1), "0", Unit="CHA", UMaskExt="0xc817") for n in range(2)),
    event("UNC_IIO_DATA", "0x83", "0x04", "0,1", Unit="IIO", PortMask="0x02", FCMask="0x07", UMaskExt="0x70020"),
    event("UNC_M_CAS_COUNT.RD", "0x05", "0xcf", "0,1,2,3", Unit="iMC"),
]


def metric(name, events, formula=None, constants=(), **more):
    """Events are a, b, ... in the formula, which sums them by default. Constants go by their names."""
    return {
        "MetricName": name,
        "LegacyName": "metric_" + name,
        "Level": 1,
        "Events": [{"Name": text, "Alias": alias} for text, alias in zip(events, ALIASES)],
        "Constants": [{"Name": constant, "Alias": constant.lower()} for constant in constants],
        "Formula": formula or " + ".join(ALIASES[:len(events)]),
        **more,
    }


def write_model(folder: Path, metrics, model="TOY", cpu="GenuineIntel-6-F0"):
    """Adds a model to the folder, and returns the folder."""
    files = {"core": {"Events": CORE_EVENTS}, "uncore": {"Events": UNCORE_EVENTS}, "metrics": {"Metrics": metrics}}
    (folder / model).mkdir(parents=True)
    mapfile = folder / "mapfile.csv"
    rows = mapfile.read_text() if mapfile.exists() else "Family-model,Version,Filename,EventType\n"
    for kind, contents in files.items():
        (folder / model / f"{kind}.json").write_text(json.dumps(contents))
        rows += f"{cpu},V1,/{model}/{kind}.json,{kind},,,\n"
    mapfile.write_text(rows)
    return folder


def write_perf_list(path: Path, events, metrics):
    """Events are {name: "pmu/terms/"}, and metrics {name: formula or its whole entry}."""
    entries = [{"Unit": encoding.split("/")[0], "EventName": name, "Encoding": encoding}
               for name, encoding in events.items()]
    entries += [{"MetricName": name, **(entry if isinstance(entry, dict) else {"MetricExpr": entry})}
                for name, entry in metrics.items()]
    path.write_text(json.dumps(entries))
    return path


def stat_line(name, value, running_ns=10**9, percent="100.00", unit=""):
    return f"{value};{unit};{name};{running_ns};{percent};;\n"


def write_counts(path: Path, counts, seconds=1, **facts):
    """Writes constructed counts, {event: value}, as perf stat -x';' would."""
    lines = [f"# hitmap: {name}={value}\n" for name, value in facts.items()]
    lines += [stat_line(name, value) for name, value in counts.items()]
    if seconds:
        lines.append(stat_line("duration_time", round(seconds * 10**9), unit="ns"))
    path.write_text("".join(lines))
    return path
