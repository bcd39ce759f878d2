"""What is declared once reaches HTTP, the command line and the client."""

import inspect
import subprocess
import sys

import pytest
import typer

from denshare import Client, adapt
from denshare.cli.commands import app
from denshare.formats.document import options_of
from denshare.formats.requests import AdaptRequest, FitRequest, ObserveRequest
from denshare.target.questions import QUESTIONS

REQUESTS = {"/source/fit": FitRequest, "/target/adapt": AdaptRequest, "/target/observe": ObserveRequest}
REQUESTS |= {f"/{name}": kind for name, kind in QUESTIONS.items()}
A_NEW_QUESTION = """
from denshare.formats.answers import Answer
from denshare.target import questions

class Middle(Answer):
    value: float

class Median(questions.Question):
    '''Find the middle.'''
    offset: float = 0

    def answer(self, about, **heading) -> Middle:
        return Middle(**heading, value=round(about.ppf(0.5) + self.offset))

questions.Answerer.median = questions._method(Median)
from denshare.api.questions import router
from denshare.cli import main
print([route.path for route in router.routes][-1])
main()
"""


@pytest.mark.parametrize("path", REQUESTS)
def test_each_option_is_a_query_parameter_a_flag_and_a_keyword(service, path):
    kind, name = REQUESTS[path], path.rpartition("/")[2]
    options = options_of(kind).keys() - {"x"}
    routes = service.http.get("/openapi.json").json()["paths"][path].values()
    assert options <= {parameter["name"] for route in routes for parameter in route["parameters"]}
    flags = {parameter.name.removesuffix("_") for parameter in typer.main.get_command(app).commands[name].params}
    assert options - flags <= {"columns", "source", "source_name", "source_version"}
    assert kind.model_fields.keys() <= inspect.signature(getattr(Client, name)).parameters.keys()


@pytest.mark.parametrize(
    "query", ["/inside?x=0&outliers=0.1&outliers=0.2", "/source/cost?epsilon=1&epsilon=2", "/audit?limit=1&limit=2"]
)
def test_no_option_that_takes_one_value_may_be_repeated(service, refusal, query):
    assert "more than once" in refusal(service.http.get(query), 422)


def test_a_new_question_needs_nothing_but_its_declaration(tmp_path, shared_center):
    adapt(shared_center, [-0.5, 0, 0.5]).save(tmp_path / "model.json")
    command = [sys.executable, "-c", A_NEW_QUESTION, "median", "--offset", "7", "--model", tmp_path / "model.json"]
    route, _, answer = subprocess.check_output(command, text=True).splitlines()
    assert (route, answer) == ("/median", "value  7.0")
