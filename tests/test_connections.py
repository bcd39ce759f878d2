"""Proxies and certificates, for the client and for a target's fetch. Every server is a mock on loopback."""

import base64
import socket
import ssl
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme

from denshare.client import Client, Source, fetch_center
from denshare.errors import DenshareError, InvalidInput


class Recorder(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.headers["Authorization"], self.headers["Proxy-Authorization"]))
        self.send_error(418)

    do_CONNECT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    """Starts a mock. Its `url` has a name that is not loopback's, but every name leads to loopback."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **more: resolve("127.0.0.1", *rest, **more))
    for variable in ("DENSHARE_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"):
        monkeypatch.delenv(variable, raising=False)
        monkeypatch.delenv(variable.lower(), raising=False)

    def start(certificate=None):
        server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Recorder))
        server.seen, server.url = [], f"{'https' if certificate else 'http'}://mock.test:{server.server_port}"
        if certificate:
            certificate.configure_cert(tls := ssl.create_default_context(ssl.Purpose.CLIENT_AUTH))
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start


@pytest.fixture
def authority(tmp_path, monkeypatch):
    (trusted := trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return trusted


def by_client(url, **options):
    with pytest.raises(DenshareError) as raised, Client(url, "key", **options) as client:
        client.check_alive()
    return str(raised.value)


def by_fetch(url):
    with pytest.raises(DenshareError) as raised:
        fetch_center(Source(url, "key"), "default")
    return str(raised.value)


BOTH = pytest.mark.parametrize("call", [by_client, by_fetch])


@BOTH
def test_other_programs_settings_are_ignored(call, serve, authority, monkeypatch, tmp_path):
    proxy = serve()
    (tmp_path / "netrc").write_text("default login user password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http", "socks5"))
    monkeypatch.setenv("NO_PROXY", "fd00::/8")
    for service in serve(), serve(authority.issue_cert("mock.test")):
        assert "status 418" in call(service.url)
        assert (service.seen, proxy.seen) == ([("Bearer key", None)], [])


@BOTH
@pytest.mark.parametrize("tls", [False, True])
def test_denshares_own_proxy_is_used_but_not_for_loopback(call, tls, serve, authority, monkeypatch):
    service, proxy = serve(), serve(authority.issue_cert("mock.test") if tls else None)
    monkeypatch.setenv("DENSHARE_PROXY", proxy.url.replace("//", "//user:secret@"))
    monkeypatch.setenv("NO_PROXY", "*")
    message = call(service.url)
    assert "through the proxy" in message
    assert "secret" not in message
    assert (service.seen, proxy.seen) == ([], [("Bearer key", f"Basic {base64.b64encode(b'user:secret').decode()}")])
    call(service.url.replace("mock.test", "127.0.0.1"))
    assert len(service.seen) == len(proxy.seen) == 1


def test_the_argument_outranks_the_variable_and_a_tunnel_hides_the_key(serve, authority, monkeypatch):
    service, named, other = serve(authority.issue_cert("mock.test")), serve(), serve()
    monkeypatch.setenv("DENSHARE_PROXY", other.url)
    by_client(service.url, proxy=named.url)
    by_client(service.url, proxy="")
    assert (named.seen, service.seen, other.seen) == ([(None, None)], [("Bearer key", None)], [])


@pytest.mark.parametrize(
    "bad", ["u:secret@{}", "socks5://u:secret@{}", "http://u:secret/@{}", "http://u:secret@a..{}", "http://{}/secret"]
)
def test_a_bad_proxy_is_refused_at_once_and_not_quoted(bad, serve, monkeypatch):
    url = serve().url
    monkeypatch.setenv("DENSHARE_PROXY", bad.format(url.removeprefix("http://")))
    for make in Client, Source:
        with pytest.raises(InvalidInput, match=r"^DENSHARE_PROXY: give an http") as raised:
            make(url)
        assert "secret" not in str(raised.value)
        assert raised.value.__context__ is None


@BOTH
def test_a_refused_certificate_comes_with_its_reason(call, serve, authority):
    assert "Hostname mismatch" in call(serve(authority.issue_cert("other.test")).url)
    assert "unable to get local issuer" in call(serve(trustme.CA().issue_cert("mock.test")).url)
