"""Requests generated from the service's own schema, valid and not."""

import subprocess
import sys
from pathlib import Path

from denshare.demo.processes import running


def test_schemathesis_finds_no_server_error(tmp_path, source_rows):
    with running("both", tmp_path) as service:
        for path, x in (("/source/fit", source_rows), ("/target/adapt", source_rows[:10])):
            service.http.post(path, json={"x": x}).raise_for_status()
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json", "--seed=1"]
        command += ["--checks=not_a_server_error,response_schema_conformance", "--phases=examples,coverage,fuzzing"]
        command += ["--max-examples=10", "--request-timeout=100", "--generation-database=none", "--no-color"]
        command.append("--suppress-health-check=too_slow")  # which a busy machine would trip
        run = subprocess.run(command, cwd=tmp_path, env={"NO_PROXY": "*"}, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
    assert service.log.read_text().count('"status": 422') > 100
