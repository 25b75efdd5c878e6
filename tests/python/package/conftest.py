import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "e2e"))

from skillfile import SkillManager


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """No key, no home, and no vendor's real address."""
    for name in list(os.environ):
        if name.startswith(("SKILLSCRIPT_", "CLOUDFLARE_")) or name.endswith(("_API_KEY", "_BASE_URL")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def load(tmp_path):
    def write_and_load(files, **options):
        for name, text in files.items():
            path = tmp_path / "skills" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text))
        return SkillManager([tmp_path / "skills"], **options)

    return write_and_load


@pytest.fixture
def python():
    """Starts a program in an interpreter of its own."""
    started = []

    def start(*arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen([sys.executable, *map(textwrap.dedent, arguments)], text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
