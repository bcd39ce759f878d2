"""The image's and the compose file's own commands, run in a clean folder in place of a container."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
import yaml

CHECKOUT = Path(__file__).parent.parent
COMPOSE = yaml.safe_load((CHECKOUT / "docker-compose.yml").read_text())
SERVICES = COMPOSE["services"]
BUILD, _STRIPPED, FINAL = (
    re.findall(r"^([A-Z]+) (.*)", stage, re.MULTILINE)
    for stage in re.split(r"^FROM .*", (CHECKOUT / "Dockerfile").read_text(), flags=re.MULTILINE)[1:]
)
IMAGE = dict(FINAL)


def mounts(service):
    """Each of a service's volumes, by the folder that it covers."""
    return {entry.split(":")[1]: entry.split(":")[0] for entry in SERVICES[service]["volumes"]}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Stands for the image's file system, after the build stage."""
    root = tmp_path_factory.mktemp("image")
    environment = {**os.environ, "UV_PYTHON": sys.executable}
    for instruction, text in BUILD:
        text = text.replace("/opt/", f"{root}/opt/")
        if instruction == "ENV":
            environment |= dict(pair.split("=", 1) for pair in shlex.split(text))
        elif instruction == "WORKDIR":
            (folder := root / text.lstrip("/")).mkdir()
        elif instruction == "COPY":
            *sources, destination = text.split()
            subprocess.run(["cp", "-r", *sources, folder / destination], cwd=CHECKOUT, check=True)
        else:
            subprocess.run(text, shell=True, cwd=root if "venv" in text else folder, env=environment, check=True)
    shutil.rmtree(folder)  # the final stage does not have it
    return root


class Container:
    """A service's command and variables, with its volumes as folders and on a loopback port of its own."""

    def __init__(self, root, service, hosts):
        folders = {path: root / "volumes" / volume for path, volume in mounts(service).items()}
        for folder in folders.values():
            folder.mkdir(parents=True, exist_ok=True)
        self._swaps = {**folders, **hosts, "/opt/": f"{root}/opt/", "$PATH": os.defpath, "$$": "$"}
        settings = dict(pair.split("=", 1) for pair in shlex.split(IMAGE["ENV"])) | SERVICES[service].get(
            "environment", {}
        )
        self.environment = {name: self._local(value) for name, value in settings.items()}
        self.environment |= {"DENSHARE_HOST": "127.0.0.1", "DENSHARE_PORT": "0"}
        self.command = [self._local(word) for word in SERVICES[service].get("command", json.loads(IMAGE["CMD"]))]
        self._root = root

    def _local(self, text):
        return re.sub("|".join(map(re.escape, self._swaps)), lambda found: str(self._swaps[found[0]]), text)

    def run(self, *command):
        return subprocess.run(
            command or self.command, env=self.environment, cwd=self._root, capture_output=True, text=True
        )

    def is_healthy(self):
        return self.run(*json.loads(IMAGE["HEALTHCHECK"].partition("CMD")[2])).returncode == 0

    @contextmanager
    def serving(self):
        """Yields a client with an admin key, made as the manual says."""
        key = self.run("denshare", "keys", "create", "--scope", "admin").stdout.strip()
        with subprocess.Popen(
            self.command, env=self.environment, cwd=self._root, stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                url = httpx.URL(process.stdout.readline().split()[-1])
                self.environment["DENSHARE_PORT"] = str(url.port)
                with httpx.Client(
                    base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=120, trust_env=False
                ) as http:
                    yield http
            finally:
                process.terminate()


def test_the_composed_target_adapts_the_composed_sources_center(root, postgres, source_rows):
    hosts = {f"postgresql://denshare@{end}-db/denshare": postgres.new_database() for end in ("source", "target")}
    secrets = []
    for _ in range(2):
        for setup in ("source-password", "target-password", "export-key"):
            assert Container(root, setup, hosts).run().returncode == 0
        secrets.append({file: file.read_text() for file in root.glob("volumes/*/*")})
    assert secrets[0] == secrets[1], "a second start must keep the secrets of the first"
    assert len(set(secrets[0].values())) == 6
    assert {file.stat().st_mode & 0o777 for file in secrets[0]} == {0o600}

    source = Container(root, "source", hosts)
    with source.serving() as at_source:
        target = Container(root, "target", hosts | {"http://source:8000": str(at_source.base_url)})
        with target.serving() as at_target:
            assert (source.is_healthy(), target.is_healthy()) == (True, True)
            fitted = at_source.post("/source/fit", json={"x": source_rows}).json()
            adapted = at_target.post("/target/adapt", json={"x": [0.1, 0.7]}).json()
            assert (adapted["center_id"], *adapted["provenance"]["signers"].values()) == (fitted["id"], "source")
        assert at_source.get("/audit?limit=1").json()["events"][0]["actor_label"] == "target"
    assert not source.is_healthy()


def test_the_target_cannot_reach_the_sources_database_or_its_password():
    database = SERVICES["source-db"]
    assert not set(SERVICES["target"]["networks"]) & set(database["networks"])
    assert all(COMPOSE["networks"][network]["internal"] for network in database["networks"])
    assert "ports" not in database
    assert not set(mounts("target").values()) & set(mounts("source-db").values())


def test_the_image_runs_as_the_user_that_owns_its_volumes():
    assert f"--uid {IMAGE['USER']} " in IMAGE["RUN"]
    assert int(IMAGE["USER"]) > 0
    assert {folder for service in ("source", "target") for folder in mounts(service)} <= set(IMAGE["RUN"].split())


def test_compose_accepts_the_file():
    for compose in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(compose[0]) and subprocess.run([*compose, "version"], capture_output=True).returncode == 0:
            checked = subprocess.run([*compose, "config", "--quiet"], cwd=CHECKOUT, capture_output=True, text=True)
            assert checked.returncode == 0, checked.stderr
            return
    pytest.skip("Docker Compose is not installed, so its file was not validated")
