"""hitmap record takes enough of the stack to name a real lock in a library after its caller's object."""
import os

import pytest

from harness import hitmap
from own_code import Program, cited, findings

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")

BANK = """
#include <cstdlib>
#include <mutex>
#include <sched.h>
#include <thread>
struct Account { long number; std::mutex lock; };
__attribute__((noipa)) void deposit(Account *a) { std::lock_guard<std::mutex> guard(a->lock); }
static void work(Account *account, int nth)
{
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus) && nth-- != 0)
            CPU_CLR(cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    for (long i = 0; i < 5000000; i++)
        deposit(account);
}
int main()
{
    auto *account = new (aligned_alloc(64, 64)) Account;
    std::thread first(work, account, 0), second(work, account, 1);
    first.join();
    second.join();
}
"""


@pytest.mark.parametrize("flags", ["-O2", "-O2 -fno-plt", "-O2 -static", "-O0"])
def test_a_real_mutex_is_named_with_no_frame_pointers(tmp_path, monkeypatch, flags):
    monkeypatch.setenv("HOME", str(tmp_path))
    program = Program(tmp_path / "bank", BANK, *flags.split(), compiler="g++")
    hitmap("record", "--method", "timer", "-o", tmp_path / "perf.data", "--", program.binary.path)
    finding = findings(tmp_path / "perf.data")[0]
    assert (finding["object"], [field["name"] for field in finding["fields"]]) == ("struct Account", ["lock"])
    assert ("deposit(Account*)", program.line_of("void deposit")) in cited(finding)
