"""Runs `denshare` in this process, in a folder and on a default database of the test's own."""

import json
import os
import shlex
import sys
from dataclasses import dataclass

import pytest

from denshare.cli import main


@dataclass
class Shell:
    monkeypatch: pytest.MonkeyPatch
    capsys: pytest.CaptureFixture

    @classmethod
    def within(cls, folder, monkeypatch, capsys):
        monkeypatch.chdir(folder)
        for variable in [name for name in os.environ if name.startswith("DENSHARE_")]:
            monkeypatch.delenv(variable)
        monkeypatch.setattr("denshare.store.database.user_data_path", lambda *_, **__: folder / "data")
        return cls(monkeypatch, capsys)

    def run(self, line):
        self.monkeypatch.setattr(sys, "argv", ["denshare", *shlex.split(line)])
        with pytest.raises(SystemExit) as exited:
            main()
        return exited.value.code or 0, *self.capsys.readouterr()

    def text(self, line):
        status, out, err = self.run(line)
        assert status == 0, err
        return out

    def json(self, line):
        return json.loads(self.text(f"{line} --json"))

    def failure(self, line):
        status, out, err = self.run(line)
        assert (status > 0, out) == (True, "")
        (message,) = err.splitlines()
        return message
