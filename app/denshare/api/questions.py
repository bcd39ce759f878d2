"""The routes that put questions to a target's model."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field

from denshare.api.context import Context, Shared
from denshare.api.gate import Allowed
from denshare.api.parsing import Body, NoQuery, Rows, WhichDocument, at_most
from denshare.api.workers import Pool
from denshare.errors import InvalidInput
from denshare.limits import MAX_BATCH_POINTS, MAX_COLUMNS
from denshare.transfer import answers
from denshare.transfer.answers import Subject, given_values
from denshare.transfer.options import Label

router = APIRouter(tags=["questions"], dependencies=[Depends(Allowed("query"))])


class About(WhichDocument):
    column: list[Label] = Field([], max_length=MAX_COLUMNS, description="Ask about these columns alone. Repeatable.")
    given: list[str] = Field([], max_length=MAX_COLUMNS, description="COLUMN:VALUE, to condition on. Repeatable.")

    def subject(self, context: Context) -> Subject:
        return _subject(context, self, self.column, given_values(self.given))


class PointsInQuery(About):
    x: list[str] = Field(
        description="Repeat it for more points. Commas separate one point's coordinates.", examples=[["0"]]
    )

    def points(self) -> list[list[float]]:
        points = []
        for number, text in enumerate(self.x, start=1):
            try:
                points.append([float(coordinate) for coordinate in text.split(",")])
            except ValueError:
                raise InvalidInput(f"x: row {number} is not a number, or numbers between commas") from None
        return points


class PointsInBody(Body, WhichDocument):
    x: Annotated[Rows, at_most(MAX_BATCH_POINTS)] = Field(description="A list of numbers (one column), or of rows.")
    column: list[Label] | Label = Field([], description="Ask about these columns alone.")
    given: dict[str, float] | list[str] = Field([], description='To condition on: {"age": 50}, or ["age:50"].')

    def subject(self, context: Context) -> Subject:
        columns = [self.column] if isinstance(self.column, str) else self.column
        return _subject(
            context, self, columns, self.given if isinstance(self.given, dict) else given_values(self.given)
        )


class SharesInQuery(About):
    p: list[float] = Field(description="A share of the population, from 0 to 1. Repeatable.", examples=[[0.5]])


class IntervalInQuery(About):
    coverage: float = Field(0.95, description="The share of the population inside the interval.")
    confidence: float = Field(0.9, description="How often the range of an end holds the true end.")


class SampleInQuery(About):
    n: int = Field(1, ge=1, le=MAX_BATCH_POINTS)
    seed: int | None = Field(None, ge=0, lt=2**63, description="The same seed gives the same draws.")


@router.get("/density")
def density(query: Annotated[PointsInQuery, Query()], shared: Shared) -> answers.Densities:
    """The model's density at a few points."""
    return query.subject(shared).density(query.points())


@router.get("/cdf")
def cdf(query: Annotated[PointsInQuery, Query()], shared: Shared) -> answers.Shares:
    """The share of the population at or below a few values."""
    return query.subject(shared).cdf(query.points())


@router.get("/score", response_model=answers.Scores)
async def score(query: Annotated[PointsInQuery, Query()], pool: Pool) -> Response:
    """How unusual a few points are."""
    return await pool.questions.answer_query(_score, query)


@router.get("/quantile")
def quantile(query: Annotated[SharesInQuery, Query()], shared: Shared) -> answers.Quantiles:
    """The values below which given shares of the population lie."""
    return query.subject(shared).quantile(query.p)


@router.get("/interval")
def interval(query: Annotated[IntervalInQuery, Query()], shared: Shared) -> answers.CentralInterval:
    """The central interval, such as a reference interval, with a confidence range for each end."""
    return query.subject(shared).interval(query.coverage, query.confidence)


@router.get("/sample", response_model=answers.Draws)
async def sample(query: Annotated[SampleInQuery, Query()], pool: Pool) -> Response:
    """Random rows from the model."""
    return await pool.questions.answer_query(_sample, query)


@router.post("/density", response_model=answers.Densities, openapi_extra=PointsInBody.documented())
async def density_of_batch(_: NoQuery, request: Request, pool: Pool) -> Response:
    """The model's density at many points."""
    return await pool.questions.answer(request, _batch, Subject.density)


@router.post("/cdf", response_model=answers.Shares, openapi_extra=PointsInBody.documented())
async def cdf_of_batch(_: NoQuery, request: Request, pool: Pool) -> Response:
    """The share of the population at or below many values."""
    return await pool.questions.answer(request, _batch, Subject.cdf)


@router.post("/score", response_model=answers.Scores, openapi_extra=PointsInBody.documented())
async def score_of_batch(_: NoQuery, request: Request, pool: Pool) -> Response:
    """How unusual many points are."""
    return await pool.questions.answer(request, _batch, Subject.score)


def _batch(context: Context, body: bytes, question: Callable[[Subject, Any], answers.Answer]) -> answers.Answer:
    request = PointsInBody.parsed(body)
    return question(request.subject(context), request.x)


def _score(context: Context, query: PointsInQuery) -> answers.Scores:
    return query.subject(context).score(query.points())


def _sample(context: Context, query: SampleInQuery) -> answers.Draws:
    return query.subject(context).sample(query.n, query.seed)


def _subject(context: Context, which: WhichDocument, columns: list[str], given: dict[str, float]) -> Subject:
    stored = context.target.find(which.name, which.version)
    return Subject.of(stored.entry.name, stored.entry.version, stored.model, columns, given)
