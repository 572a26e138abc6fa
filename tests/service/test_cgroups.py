"""The limits of a container, from files laid out as the kernel lays them out."""

from functools import partial

import pytest

from fisherlens import cgroups, processes
from fisherlens.settings import Settings

GIB = 2**30
VERSION_1 = "4:memory:/docker/abc\n3:cpuset:/other\n2:cpu,cpuacct:/docker/abc\n0::/\n"


@pytest.mark.parametrize(
    ("membership", "files", "cores", "memory"),
    [
        ("0::/\n", {"cpu.max": "150000 100000", "memory.max": GIB}, 2, GIB),
        ("0::/\n", {"cpu.max": "max 100000", "memory.max": "max"}, 64, None),
        (
            "0::/slice/unit\n",
            {
                "slice/cpu.max": "20000 100000",
                "slice/unit/cpu.max": "400000 100000",
                "slice/memory.max": 2 * GIB,
                "slice/unit/memory.max": GIB,
            },
            1,
            GIB,
        ),
        (
            VERSION_1,
            {
                "cpu/cpu.cfs_quota_us": 300000,
                "cpu/cpu.cfs_period_us": 100000,
                "memory/memory.limit_in_bytes": GIB,
            },
            3,
            GIB,
        ),
        (
            VERSION_1,
            {
                "cpu/docker/abc/cpu.cfs_quota_us": -1,
                "cpu/docker/abc/cpu.cfs_period_us": 100000,
                "memory/docker/abc/memory.limit_in_bytes": 2**63 - 4096,
            },
            64,
            None,
        ),
    ],
)
def test_the_tightest_limit_holds(tmp_path, monkeypatch, membership, files, cores, memory):
    monkeypatch.setattr("os.process_cpu_count", lambda: 64)
    monkeypatch.setattr(processes, "cpu_quotas", partial(cgroups.cpu_quotas, tmp_path))
    monkeypatch.setattr(processes, "memory_limits", partial(cgroups.memory_limits, tmp_path))
    monkeypatch.delenv("FISHERLENS_MAX_JOB_BYTES", raising=False)
    memory = memory or processes.count_memory()
    paths = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (paths | {"proc/self/cgroup": membership.strip()}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert processes.count_cores() == cores
    assert processes.count_memory() == memory
    assert Settings().max_job_bytes == int(0.8 * memory)
