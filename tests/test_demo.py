import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import psutil
import pytest

from denshare.demo.processes import running
from tests.processes import outlasting, reserved_port


@contextmanager
def demo(folder, ending):
    """Yields what the demo printed while it is up, then sends it the signal `ending`."""
    command = [sys.executable, "-m", "denshare.cli", "demo", "--output", folder]
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job would ignore it
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, start_new_session=True, preexec_fn=heeding
    ) as process:
        try:
            printed = ""
            while "Ctrl-C" not in printed and (line := process.stdout.readline()):
                printed += line
            yield printed
            started = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(ending)
            assert process.wait(60) == 0
            assert not outlasting(started)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def score(printed, label):
    return float(re.search(rf"{label}.* (\d+\.\d+)", printed)[1])


@pytest.mark.skipif(not shutil.which("curl"), reason="the demo's suggestions need curl")
def test_the_demo_beats_the_hospitals_limits_serves_its_curl_lines_and_reuses_its_center(tmp_path):
    with demo(tmp_path, signal.SIGINT) as first:
        lines = re.findall(r"curl .*", first)
        direct = {**os.environ, "no_proxy": "*"}
        answers = [json.loads(subprocess.check_output(f"{line} -sf", shell=True, env=direct)) for line in lines]
    assert len(answers[0]["density"]) == 3
    assert len(answers[-1]["releases"]) == 1
    assert score(first, "denshare, 42") < score(first, "exact limits") < score(first, "plain quantiles")
    assert score(first, "routine results alone") < 1
    assert (tmp_path / "intervals.png").read_bytes().startswith(b"\x89PNG")
    assert {path.name for path in tmp_path.glob("*.db")} == {"source.db", "target.db"}

    with demo(tmp_path, signal.SIGTERM) as second:
        assert "reuses its panel" in second
        assert "Epsilon spent: 1.00" in second
        assert score(second, "denshare, 42") == score(first, "denshare, 42")


def test_a_port_that_is_taken_while_the_service_starts_gives_way_to_any_free_one(tmp_path, monkeypatch):
    start = subprocess.Popen
    with reserved_port() as port, ExitStack() as held:

        def overtaken(*arguments, **options):  # as by a second demo, which began in the same second
            with suppress(OSError):
                held.enter_context(socket.create_server(("127.0.0.1", port)))
            return start(*arguments, **options)

        monkeypatch.setattr(subprocess, "Popen", overtaken)
        with running("source", tmp_path, port=port) as service:
            assert service.http.base_url.port != port
            assert service.http.get("/healthz").is_success
    assert f"port {port}: address already in use" in service.log.read_text()
