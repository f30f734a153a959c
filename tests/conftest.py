import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch

from offrl.cli.main import run

pytest.register_assert_rewrite("helpers")
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it when it is first imported


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    folder: Path

    @property
    def result(self):
        assert self.status == 0, self.err
        return json.loads((self.folder / "result.json").read_text())

    def refused(self, *words, status=2):
        """One message on standard error, holding these words."""
        message = self.err.strip().splitlines()[-1]
        assert self.status == status, self.err
        assert "Traceback" not in self.err
        for word in words:
            assert word in message
        return True


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("D4RL_DATASET_DIR", str(tmp_path / "d4rl"))
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


@pytest.fixture
def cli(tmp_path, capsys):
    """Runs a command line in this process, with a new `out` each time."""
    calls = []

    def call(line, *words):
        calls.append(folder := tmp_path / f"out{len(calls)}")
        capsys.readouterr()
        status = run([*line.split(), *map(str, words), f"out={folder}"])
        return Outcome(status, *capsys.readouterr(), folder)

    return call
