"""Builds and runs long_running.c."""

import subprocess

from conftest import ROOT


def test_a_million_calls_and_forks(tmp_path):
    sources = [ROOT / "tests/survival/long_running.c", ROOT / "target/release/libsand.a"]
    subprocess.run(
        ["cc", "-I", ROOT / "include", *sources, "-lm", "-pthread", "-o", tmp_path / "long_running"], check=True
    )
    subprocess.run([tmp_path / "long_running"], check=True, timeout=600)
