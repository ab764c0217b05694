import pytest

from localmem.models import hardware


@pytest.mark.parametrize(
    ("own", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/", {"cpu.max": "250000 100000\n"}, 2),
        ("0::/", {"cpu.max": "50000 100000\n"}, 1),
        ("0::/jobs/one", {"jobs/cpu.max": "400000 100000", "jobs/one/cpu.max": "max 100000"}, 4),
        (
            "4:cpu,cpuacct:/elsewhere",
            {"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"},
            3,
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 16),
    ],
)
def test_threads_keep_to_a_containers_quota(tmp_path, monkeypatch, own, files, cores):
    for name, text in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(hardware, "_CGROUPS", tmp_path)
    monkeypatch.setattr(hardware, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr("os.process_cpu_count", lambda: 32)
    monkeypatch.setattr("psutil.cpu_count", lambda logical: 16)
    assert hardware.usable_cores() == cores
