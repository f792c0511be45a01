"""report and mem give the same rows from recordings, from a merged profile and from a cluster."""
import pytest

from cluster import Cluster
from harness import hitmap, hitmap_json
from perfdata import MEMORY
from report_support import grouped, with_memory, with_stacks, write_symbols

VIEWS = [
    "report", "report -H -s host,comm,sym", "report --no-children -g folded --no-skip-empty", "report -s pid,cpu,symoff -C 0",
    "mem", "mem -F overhead,op,cache,memory,snoop,dtlb,weight,p90,sym", "mem --period-weighted -t load -s variable,dso_daddr",
    "mem -s symbol_daddr,dcacheline,phys_daddr,local_weight,typeoff,srcline",
]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    recordings = [grouped(host="a"), grouped(host="b", leader_samples=False), with_memory(host="a"), with_memory(host="c"),
                  with_stacks(MEMORY)]
    direct = (*(recording.write(folder / f"{i}.data") for i, recording in enumerate(recordings)), *write_symbols(folder))
    hitmap("collect", *direct, "--keep", "all", "-o", folder / "all.hitmap")
    with Cluster(folder, shards=2) as cluster:
        cluster.send(direct, "--keep", "all")
        yield direct, [folder / "all.hitmap"], ["--cluster", cluster.reporter]


@pytest.mark.parametrize("view", VIEWS)
def test_every_kind_of_source_gives_the_same_report(sources, view):
    direct, stored, remote = (hitmap_json(*view.split(), *source) for source in sources)
    assert direct["tables"][0]["rows"] and direct == stored == remote
