import pytest

from tests.cli.shell import Shell


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    return Shell.within(tmp_path, monkeypatch, capsys)
