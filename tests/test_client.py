import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest
import trustme

import denshare
from denshare import Center, Client, Model
from denshare.api.problems import _KINDS, problem_for

RNG = np.random.default_rng(1)
PEOPLE = pd.DataFrame({"age": RNG.normal(50, 10, 4000), "level": RNG.normal(5, 1, 4000)})
FEW = PEOPLE[:25]


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url) as opened:
        yield opened


@pytest.fixture(scope="module")
def center(service, client, fit_into):
    fit_into(service, PEOPLE[["level", "age"]], "client", columns=["age", "level"])
    return client.center("client")


@pytest.fixture(scope="module")
def model(client, center):
    """The same model in this process and, under the name `client`, in the service."""
    client.adapt(FEW, center=center, name="client")
    return denshare.adapt(center, FEW)


@contextmanager
def answering(respond, tls=None):
    """A server on loopback that answers with `respond(request)`: status, headers and body, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if answer := respond(self):
                self.send_response(answer[0])
                for header in answer[1].items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(answer[2])

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            with Client(f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}") as client:
                yield client
        finally:
            server.shutdown()


def test_a_data_frame_is_fitted_by_its_column_names(center):
    assert center.columns == ["age", "level"]
    assert np.average(center.points, axis=0, weights=center.weights) == pytest.approx([50, 5], rel=0.1)


def test_every_question_gets_the_librarys_answer(client, model):
    shuffled = FEW[["level", "age"]].rename(columns=str.upper).assign(note="text")
    level = model.given({"age": 60})
    about = {"name": "client", "given": {"age": np.float64(60)}}

    assert client.density(shuffled, name="client").density == pytest.approx(model.pdf(shuffled))
    assert client.score(shuffled, name="client").p_value == pytest.approx(model.score(shuffled).p_value)
    assert client.density([50, 5], name="client").density == pytest.approx(model.pdf([50, 5]))
    assert client.cdf(shuffled, **about).cdf == pytest.approx(level.cdf(FEW["level"]))
    assert client.quantile(np.array([0.1, 0.9]), **about).quantile == pytest.approx(level.ppf([0.1, 0.9]))
    assert client.interval(0.8, 0.5, **about).upper.high == pytest.approx(level.interval(0.8, 0.5).upper.high)
    assert client.sample(3, seed=0, name="client", column="age").x == pytest.approx(model.marginal("age").rvs(3, 0))


def test_a_fit_whose_answer_is_lost_is_sent_again_and_paid_for_once(service, client, source_rows, name):
    statuses = []

    def lose_the_first_answer(request):
        headers = {header: request.headers[header] for header in ("Content-Type", "Idempotency-Key")}
        answer = service.http.post(request.path, content=request.body, headers=headers)
        statuses.append(answer.status_code)
        return (201, {}, answer.content) if len(statuses) > 1 else None

    with answering(lose_the_first_answer) as flaky:
        fit = flaky.fit(source_rows, person=np.arange(5000), name=name, dataset=name)
    assert (statuses, fit.version, fit.privacy.unit) == ([201, 201], 1, "person")
    assert len(client.budget(name).releases) == 1

    client.set_limit(1, name)
    with pytest.raises(denshare.BudgetExceeded):
        client.fit(source_rows, person=pd.Series(range(5000)).astype(str), name=name, dataset=name)
    assert client.delete_center(name).versions == [1]
    assert client.audit(limit=1)[0].action == "delete_center"


@pytest.mark.parametrize("awkward", ["..", "a/b?c#d %é"])
def test_a_model_of_any_name_is_listed_described_and_removed(client, model, awkward, monkeypatch):
    monkeypatch.setattr("denshare.client.routes.MAX_PAGE", 1)
    made = client.adapt(FEW[["level"]], source_name="client", name=awkward, mu=1)
    assert client.model(awkward) == made.replaced(skipped_rows=None, reading=None)
    assert {awkward, "client"} <= {entry.name for entry in client.models()}
    client.delete_model(awkward)
    with pytest.raises(denshare.NotFound):
        client.model(awkward)


def test_the_operators_routes(client, center):
    client.check_alive()
    client.check_ready()
    assert "denshare_requests_total" in client.metrics()
    assert "client" in [entry.name for entry in client.centers()]


@pytest.mark.parametrize("kind", _KINDS)
def test_each_problem_is_raised_as_the_exception_that_caused_it(kind):
    problem = problem_for(kind("the cause"))
    with (
        answering(lambda _: (problem.status_code, {"Content-Type": problem.media_type}, problem.body)) as client,
        pytest.raises(kind, match=r"^the cause$") as raised,
    ):
        client.budget()
    assert raised.type is kind is getattr(denshare, kind.__name__)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((307, {"Location": "/elsewhere"}, b""), "redirect"),
        ((200, {}, b"<html>"), "did not answer as"),
        ((502, {"Content-Type": "application/problem+json"}, b"[]"), "status 502"),
        (None, "did not answer"),
    ],
)
def test_anything_but_a_service_is_unavailable_and_gets_the_rows_once(answer, cause):
    requests = []
    with (
        answering(lambda request: requests.append(request.path) or answer) as client,
        pytest.raises(denshare.Unavailable, match=cause),
    ):
        client.adapt([1, 2, 3])
    assert requests == ["/target/adapt"]


def test_an_untrusted_certificate_is_refused():
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    with (
        answering(lambda _: (200, {}, b""), tls) as client,
        pytest.raises(denshare.Unavailable, match=r"not trusted \(unable to get local issuer"),
    ):
        client.check_alive()


@pytest.mark.parametrize(("url", "key"), [("localhost:8000", None), ("http://127.0.0.1", "two\nlines")])
def test_a_malformed_address_or_key_is_refused(url, key):
    with pytest.raises(denshare.InvalidInput):
        Client(url, key)


def test_files_give_back_what_was_saved(center, model, tmp_path):
    center.save(tmp_path / "center.json")
    (tmp_path / "model.json").touch(mode=0o644)
    model.save(str(tmp_path / "model.json"))

    assert Center.load(tmp_path / "center.json") == center
    assert np.array_equal(Model.load(tmp_path / "model.json").pdf(FEW), model.pdf(FEW))
    assert Model.from_json((tmp_path / "model.json").read_text()).report == model.report
    assert (tmp_path / "model.json").stat().st_mode & 0o777 == 0o600
    with pytest.raises(denshare.InvalidInput, match="never accepted as a center"):
        Center.load(tmp_path / "model.json")
    with pytest.raises(denshare.InvalidInput, match="not a model"):
        Model.load(tmp_path / "center.json")


def test_a_model_file_may_be_reformatted_but_not_edited_or_cut(model, tmp_path):
    model.save(file := tmp_path / "model.json")
    fields = json.loads(file.read_text())
    file.write_text(json.dumps(fields, indent=2, sort_keys=True))
    assert Model.load(file).report == model.report

    fields["parts"][0]["means"][0][0] += 1
    for text in (json.dumps(fields), json.dumps(fields)[:100]):
        file.write_text(text)
        with pytest.raises(denshare.InvalidInput, match="adapt again"):
            Model.load(file)


def test_a_failed_save_keeps_the_old_file_and_leaves_no_other(model, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("no space left")

    (file := tmp_path / "model.json").write_text("old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        model.save(file)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
