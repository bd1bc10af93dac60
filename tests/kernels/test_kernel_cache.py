"""Kernels are loaded from disk exactly when nothing that went into them has changed."""

import os
import subprocess
import sys
import textwrap

import pytest

from mate_like.envs.tracking.rules.stepping import play
from mate_like.kernels import fingerprints, simd

FILES = {
    "rules/__init__.py": "",
    "rules/limits.py": "import numpy as np\nBONUS = 1\nTABLE = np.array([10, 20])\n",
    "rules/parts.py": """
        from mate_like.kernels.jit import inline
        from .limits import (
            TABLE as PRICES,
        )
        @inline
        def price(): return PRICES[1] + 100
    """,
    "game.py": """
        import rules.limits
        from rules import parts as pieces
        from mate_like.kernels.jit import kernel
        @kernel
        def total(): return pieces.price() + rules.limits.BONUS + 1000
        print(total(), sum(total.stats.cache_hits.values()))
    """,
}


@pytest.fixture
def run(tmp_path):
    """Runs a user's kernel in a new process, and gives its result and whether it was cached."""
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text))

    def run(**options):
        env = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", tmp_path / "game.py"]
        result, hits = subprocess.check_output(command, env=env, **options).split()
        return int(result), hits == b"1"

    return run


@pytest.mark.slow
def test_an_edit_anywhere_is_noticed(run, tmp_path):
    assert [run(), run()] == [(1121, False), (1121, True)]
    for name, old, new, result in [
        ("rules/limits.py", "BONUS = 1", "BONUS = 2", 1122),
        ("rules/limits.py", "20]", "30]", 1132),
        ("rules/parts.py", "100", "200", 1232),
        ("game.py", "1000", "2000", 2232),
    ]:
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
        assert run() == (result, False)


def test_vector_instructions_are_part_of_a_kernel(monkeypatch):
    before = fingerprints.fingerprint(play.py_func)
    read = fingerprints._source_digest
    monkeypatch.setattr(
        fingerprints, "_source_digest", lambda file: b"" if file == simd.__file__ else read(file)
    )
    assert fingerprints.fingerprint(play.py_func) != before


def flip_a_bit(content):
    middle = len(content) // 3
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.slow
def test_a_damaged_cache_is_mended(run, tmp_path):
    run()
    for pattern, damage in [("*.nbi", lambda content: content[:40]), ("*.nbc", flip_a_bit)]:
        (file,) = (tmp_path / "cache").rglob(pattern)
        file.write_bytes(damage(file.read_bytes()))
        assert [run(), run()] == [(1121, False), (1121, True)]


@pytest.mark.slow
def test_a_full_disk_only_costs_time(run):
    resource = pytest.importorskip("resource")
    full = run(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert [full, run()] == [(1121, False), (1121, False)]
