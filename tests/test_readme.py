"""The README's examples, run as they stand."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from denshare.demo.processes import running

README = (Path(__file__).parent.parent / "README.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


def test_the_python_example_finds_the_clinics_reference_interval():
    (example,) = blocks("python")
    names = {}
    exec(example, names)
    low, high = names["model"].ppf([0.025, 0.975])
    assert 55 < low < 75 < 130 < high < 175


def test_the_curl_lines_end_in_the_density_that_the_pairs_came_from(tmp_path):
    script = "".join(block for block in blocks("sh") if "curl http" in block)
    script = script.replace("curl ", "curl --fail-with-body --noproxy '*' --write-out '\\n' ")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with (
        running("source", tmp_path) as source,
        running("target", tmp_path, f"--source=hospital={source.url}") as target,
    ):
        script = script.replace("http://127.0.0.1:8001", source.url).replace("http://127.0.0.1:8002", target.url)
        run = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env={"PATH": path}, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
    assert json.loads(run.stdout.splitlines()[-1])["density"] == pytest.approx([0.3612, 0.2595], abs=0.02)
