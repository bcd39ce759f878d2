"""Fetching a center, from a local mock of a source that misbehaves."""

import gzip
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from denshare.client import Source, fetch_center
from denshare.errors import InvalidInput, SourceFailure
from denshare.formats.requests import CenterChoice
from denshare.limits import MAX_CENTER_BYTES
from denshare.service.access import LOCAL
from denshare.service.origins import Origins


class MockSource(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.server.keys.append(self.headers["Authorization"])
        with suppress(ConnectionError):
            self.server.behaviour(self)

    def answer(self, body, status=200, **headers):
        self.send_response(status)
        for header, value in headers.items():
            self.send_header(header.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def stay_silent(self):
        self.server.over.wait()

    def trickle(self):
        self.answer(b"")
        while not self.server.over.wait(0.01):
            self.wfile.write(b" ")

    def trickle_headers(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while not self.server.over.wait(0.01):
            self.wfile.write(b"z")

    def log_message(self, *_):
        """Keeps the tests' output clean."""


@pytest.fixture
def mock():
    with ThreadingHTTPServer(("127.0.0.1", 0), MockSource) as server:
        server.paths, server.over, server.url = [], threading.Event(), f"http://127.0.0.1:{server.server_port}"
        server.keys = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.over.set()
        server.shutdown()


def relabelled(center, **labels):
    """Unsigned, since a signature covers them."""
    return {**center, "metadata": {**center["metadata"], "signature": None}, **labels}


def test_a_name_stays_one_query_value_under_the_configured_path(mock, shared_center):
    name = "../a b&version=9#é"
    mock.behaviour = lambda request: request.answer(relabelled(shared_center, name=name))
    assert fetch_center(Source(f"{mock.url}/behind/a/prefix"), name).id == shared_center["id"]
    asked = urlsplit(*mock.paths)
    assert (asked.path, parse_qs(asked.query)) == ("/behind/a/prefix/source/center", {"name": [name]})


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [
        (lambda request, center: request.answer(b"", 401), "--source-key"),
        (lambda request, center: request.answer(b"", 403), "does not let this target read"),
        (lambda request, center: request.answer(center, 500), "status 500"),
        (lambda request, center: request.answer(b"<h1>Not found</h1>", 404), "status 404"),
        (lambda request, center: request.answer(b"", 302, Location="/elsewhere"), "status 302"),
        (lambda request, center: request.answer(b"<html>"), "not a JSON document"),
        (lambda request, center: request.answer({**center, "format": 2}), "center.format"),
        (lambda request, center: request.answer(relabelled(center, name="other")), "another center"),
        (lambda request, center: request.answer({**center, "name": "other"}), "signature does not match"),
        (lambda request, center: request.answer(relabelled(center, version=2)), "another center"),
        (lambda request, center: request.answer(b" " * (MAX_CENTER_BYTES + 1)), "over 48 MiB"),
        (
            lambda request, center: request.answer(gzip.compress(json.dumps(center).encode()), Content_Encoding="gzip"),
            "not a JSON document",
        ),
    ],
)
def test_a_wrong_answer_is_the_sources_failure(mock, shared_center, behaviour, cause):
    mock.behaviour = lambda request: behaviour(request, shared_center)
    with pytest.raises(SourceFailure, match=cause):
        fetch_center(Source(mock.url), "shared", version=1)
    assert len(mock.paths) == 1


@pytest.mark.parametrize("behaviour", [MockSource.stay_silent, MockSource.trickle, MockSource.trickle_headers])
def test_a_source_that_never_finishes_is_given_up(mock, behaviour):
    mock.behaviour = behaviour
    with pytest.raises(SourceFailure, match="did not answer within"):
        fetch_center(Source(mock.url), "default", seconds=0.2)


def test_only_a_configured_source_is_ever_called_and_with_its_own_key(mock, shared_center):
    mock.behaviour = lambda request: request.answer(shared_center)
    origins = Origins(
        {"north": Source(f"{mock.url}/north", "north-key"), "south": Source(f"{mock.url}/south", "south-key")}
    )
    for source in (None, "west", mock.url):
        with pytest.raises(InvalidInput, match="north, south"):
            origins.obtain(LOCAL, CenterChoice(source=source))
    _, provenance = origins.obtain(LOCAL, CenterChoice(source="south", source_name="shared"))
    assert (provenance.source, mock.paths) == ("south", ["/south/source/center?name=shared"])
    assert mock.keys == ["Bearer south-key"]


def test_a_passing_failure_is_retried(mock, shared_center):
    answers = iter(
        [lambda request: None, lambda request: request.answer(b"", 503), lambda request: request.answer(shared_center)]
    )
    mock.behaviour = lambda request: next(answers)(request)
    assert fetch_center(Source(mock.url), "shared").id == shared_center["id"]


def test_retries_end(mock):
    mock.behaviour = lambda request: None
    with pytest.raises(SourceFailure, match="could not be reached"):
        fetch_center(Source(mock.url), "shared")
    assert len(mock.paths) == 3
