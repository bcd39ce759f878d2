"""The main job, run by a copy that is installed outside the checkout with only its declared dependencies."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parent.parent

pytestmark = pytest.mark.skipif(not shutil.which("uv"), reason="needs uv, which `make test` provides")


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(folder):
    """Built from the source distribution, so that both are tested."""
    run("uv", "build", "--python", sys.executable, "--out-dir", folder, cwd=CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """The last commit, as a user would clone it."""
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this is not a git checkout")
    run("git", "clone", "--quiet", CHECKOUT, "clone", cwd=folder)
    return f"denshare @ git+{(folder / 'clone').as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_installed_copy_runs_the_main_job(package, tmp_path):
    locked = tmp_path / "locked.txt"
    locked.write_text(run("uv", "export", "--frozen", "--no-dev", "--no-emit-project", "--no-hashes", cwd=CHECKOUT))
    run("uv", "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    run("uv", "pip", "install", "--python", "venv", "--constraint", locked, package(tmp_path), cwd=tmp_path)

    denshare, python = (tmp_path / "venv" / "bin" / program for program in ("denshare", "python"))
    if package is git_url:  # it differs from the wheel only in which files it carries
        run(denshare, "examples", cwd=tmp_path)
        assert "epsilon 1 of 4" in run(
            denshare, "fit", "source.csv", "-c", "air_time", "--database=sqlite:///a.db", cwd=tmp_path
        )
        return
    assert "denshare, 42 volunteers" in run(denshare, "demo", "--exit", cwd=tmp_path)
    assert (tmp_path / "demo-output" / "intervals.png").exists()
    run(python, "-c", "import importlib.util; assert not importlib.util.find_spec('pandas')", cwd=tmp_path)
    run(python, "-W", "error", CHECKOUT / "tests" / "tables" / "every_type.py", cwd=tmp_path)
