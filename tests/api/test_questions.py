"""The question routes, on a model that is a known normal law."""

import numpy as np
import pytest
from scipy import stats

from denshare.density import Terms
from tests.laws import center_of

LAW = Terms(np.ones(1), np.array([[50.0, 100.0]]), np.array([[[100.0, 60.0], [60.0, 100.0]]]))
GLUCOSE, GLUCOSE_AT_60 = stats.norm(100, 10), stats.norm(106, 8)


@pytest.fixture(scope="module")
def ask(service):
    center = center_of(LAW, ["age", "glucose"]).model_dump(mode="json")
    rows = LAW.sample(30, np.random.default_rng(0)).tolist()
    adaptation = {"name": "known", "center": center, "x": rows, "mu": 1e9, "align": False}
    service.http.post("/target/adapt", json=adaptation).raise_for_status()
    return lambda question: service.http.get(f"{question}&name=known")


@pytest.mark.parametrize(("about", "law"), [("column=Glucose", GLUCOSE), ("given=age:60", GLUCOSE_AT_60)])
def test_every_question_takes_a_marginal_or_a_condition(ask, about, law):
    assert ask(f"/density?x=110&{about}").json()["density"] == pytest.approx([law.pdf(110)])
    assert ask(f"/cdf?x=90&x=110&{about}").json()["cdf"] == pytest.approx(law.cdf([90, 110]))
    assert ask(f"/quantile?p=0&p=0.3&{about}").json()["quantile"] == [None, pytest.approx(law.ppf(0.3))]

    interval = ask(f"/interval?coverage=0.9&{about}").json()
    assert interval.items() >= {"name": "known", "version": 1, "columns": ["glucose"], "confidence": 0.9}.items()
    assert interval["upper"]["low"] < interval["upper"]["estimate"] == pytest.approx(law.ppf(0.95))

    score = ask(f"/score?x=120&{about}").json()
    assert score["p_value"] == pytest.approx([2 * law.sf(120)], rel=0.02)
    assert score["percentile"] == pytest.approx([100 * law.cdf(120)])

    draws, again = (ask(f"/sample?n=2000&seed=1&{about}").json()["x"] for _ in range(2))
    assert draws == again
    assert stats.kstest(draws, law.cdf).pvalue > 0.001


@pytest.mark.parametrize("route", ["density", "cdf", "score"])
@pytest.mark.parametrize("given", [{"age": 60}, ["age:60"]])
def test_a_batch_gets_the_answer_of_its_twin(service, ask, route, given):
    batch = service.http.post(f"/{route}", json={"name": "known", "x": [90, 110], "column": "glucose", "given": given})
    assert batch.json() == ask(f"/{route}?x=90&x=110&given=age:60").json()


def test_a_score_of_several_columns_names_the_odd_one(ask):
    assert ask("/score?x=50,140&x=90,100").json()["top_column"] == ["glucose", "age"]


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ("/cdf?x=1,2", "choose one of age, glucose"),
        ("/quantile?p=2&column=age", "from 0 to 1"),
        ("/interval?coverage=95&column=age", "0.95 for 95%"),
        ("/interval?given=age", "COLUMN:VALUE"),
        ("/interval?given=age:50&given=age:60", "two values"),
        ("/interval?given=age:50&column=age", "both asked about and given"),
        ("/score?x=1&column=weight", "no column 'weight'"),
        ("/sample?n=1000001", "n:"),
    ],
)
def test_a_bad_question_names_its_cause(ask, refusal, question, cause):
    assert cause in refusal(ask(question), 422)


def test_a_long_answer_arrives_whole_and_in_order(service, ask):
    x = np.linspace(70, 130, 40_000)
    answer = service.http.post("/density", json={"name": "known", "x": x.tolist(), "column": "glucose"})
    assert int(answer.headers["content-length"]) == len(answer.content) > 2**20
    assert answer.json()["x"] == x.tolist()
    assert answer.json()["density"] == pytest.approx(GLUCOSE.pdf(x))
