"""Limits from `ulimit` and from a container count as much as the machine's own."""

import subprocess
import sys

import pytest

from autobalance import InputError, memory
from tests.support import ENVIRONMENT, command

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these limits are Linux's")
VERSION_1 = "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"
VERSION_2 = "memory.max", "memory.current", "inactive_file"


@pytest.mark.parametrize(
    ("membership", "root", "names"),
    [("4:memory:/pod/job\n1:cpu:/", "memory", VERSION_1), ("0::/pod/job", "", VERSION_2)],
)
def test_a_container_leaves_its_limit_less_what_is_not_cache(
    tmp_path, monkeypatch, membership, root, names
):
    limit, use, cache = names
    (tmp_path / root / "pod/job").mkdir(parents=True)
    for group, most in (("pod", "9000"), ("pod/job", "max")):
        for name, text in {limit: most, use: "5000", "memory.stat": f"{cache} 1000"}.items():
            (tmp_path / root / group / name).write_text(text + "\n")
    (tmp_path / "membership").write_text(membership)
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "membership")
    assert memory.free_memory() == 5000
    with pytest.raises(InputError, match="GB of memory"):
        memory.check_memory(5001, "this")


@pytest.mark.parametrize("limit", ["-v 800000", "-d 200000"])
def test_a_search_under_a_low_ulimit_is_refused(tmp_path, limit):
    shell = "bash", "-c", f'ulimit {limit}; exec "$@"', "bash"
    search = command("search", "t.csv", "--target", "y")
    done = subprocess.run([*shell, *search], env=ENVIRONMENT, cwd=tmp_path, capture_output=True)
    assert done.returncode == 2 and b"memory" in done.stderr and b"Traceback" not in done.stderr
