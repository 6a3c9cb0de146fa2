"""A container's limit, from files laid out as Linux lays out its control groups."""

from types import SimpleNamespace

import psutil
import pytest

from compfeat_core.compositions.engine.memory import require
from compfeat_core.runtime import memory


@pytest.fixture
def system(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=9000, available=8000))
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)

    def lay_out(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return memory.total_bytes(), memory.available_bytes()

    return lay_out


def version_2(folder, limit, used, cached=0):
    statistics = f"anon {used - cached}\nactive_file {cached // 2}\ninactive_file {cached // 2}"
    return {f"{folder}/memory.max": limit, f"{folder}/memory.current": used, f"{folder}/memory.stat": statistics}


def test_without_a_limit_it_is_the_machines(system):
    assert system({}) == (9000, 8000)
    assert system({"own": "0::/"} | version_2(".", "max", 500)) == (9000, 8000)


def test_a_containers_limit_counts_and_its_cached_files_do_not(system):
    assert system({"own": "0::/"} | version_2(".", 2000, 1900, cached=1400)) == (2000, 1500)
    require(800)
    with pytest.raises(MemoryError):
        require(1500)


def test_the_limit_of_a_batch_job_is_on_a_group_above(system):
    files = {"own": "0::/job/step"} | version_2("job", 3000, 1000) | version_2("job/step", "max", 100)
    assert system(files) == (3000, 2000)


def test_version_1_where_the_container_sees_its_own_group_as_the_root(system):
    files = {
        "own": "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n0::/",
        "memory/memory.limit_in_bytes": 2000,
        "memory/memory.usage_in_bytes": 900,
        "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 300\ntotal_active_file 100",
    }
    assert system(files) == (2000, 1500)
