"""The very block in the docs, in a real nginx, in front of a mock that echoes."""

import os
import re
import shutil
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest
import trustme

from tests.processes import reserved_port

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
DOCS = Path(__file__).parents[1] / "docs" / "reference" / "deployment.md"
# nginx unlinks a spooled file at once, but the subfolder that it made for it stays.
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log error.log info; events {}
http {
    access_log access.log;
    client_body_temp_path spool 1; proxy_temp_path spool 1;
    fastcgi_temp_path other; uwsgi_temp_path other; scgi_temp_path other;
    include block.conf;
}
"""


class Echo(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        """Hangs up."""

    def log_message(self, *_):
        pass


@pytest.fixture
def proxied(tmp_path):
    if not NGINX:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("nginx is not installed, so it was not tested")
    certificate = (authority := trustme.CA()).issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "key.pem")
    authority.configure_trust(tls := ssl.create_default_context())
    with HTTPServer(("127.0.0.1", 0), Echo) as echo, reserved_port() as port:
        block = re.search(r"```nginx\n(.*?)```", DOCS.read_text(), re.DOTALL)[1]
        here = {"8443": f"127.0.0.1:{port}", ":8000": f":{echo.server_port}", "/etc/denshare": str(tmp_path)}
        assert all(part in block for part in here)
        (tmp_path / "block.conf").write_text(re.sub("|".join(here), lambda part: here[part[0]], block))
        (tmp_path / "nginx.conf").write_text(CONFIGURATION)
        threading.Thread(target=echo.serve_forever, args=[0.01]).start()
        with subprocess.Popen([NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "error.log"], cwd=tmp_path) as nginx:
            try:
                while not (tmp_path / "nginx.pid").exists():
                    assert nginx.poll() is None
                    time.sleep(0.01)
                with httpx.Client(
                    base_url=f"https://127.0.0.1:{port}", verify=tls, trust_env=False, timeout=60
                ) as http:
                    yield http
            finally:
                nginx.kill()
                echo.shutdown()


def test_nothing_is_spooled_to_disk(proxied, tmp_path):
    body = b"0" * 2**25
    with proxied.stream("POST", "/score", content=body) as answer:
        time.sleep(0.2)  # a slow reader is what makes nginx spool
        assert len(answer.read()) == len(body)
    assert not list((tmp_path / "spool").iterdir())


def test_no_log_holds_a_query(proxied, tmp_path):
    assert proxied.get("/density?x=secret").status_code == 502
    assert proxied.get("/density?x=secret", headers={"Host": "a..b"}).status_code == 400
    assert proxied.get("/density?x=secret" + "&x=0" * 5000).status_code == 414
    assert proxied.post("/density?x=secret", content=b"0").status_code == 200
    assert "secret" not in (tmp_path / "error.log").read_text() + (tmp_path / "access.log").read_text()
