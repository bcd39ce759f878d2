"""The routes that put questions to a target's model."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field
from pydantic_core import to_json

from denshare.api import examples, files
from denshare.api.arrays import Points
from denshare.api.context import Context
from denshare.api.gate import Allowed
from denshare.api.parsing import Body, DirectRoute, WhichDocument
from denshare.api.workers import Pool, Workers
from denshare.errors import InvalidInput
from denshare.formats.options import Columns, Document, Label
from denshare.limits import MAX_BATCH_POINTS, MAX_COLUMNS
from denshare.service.files import answer_columns, ask_of_table
from denshare.service.target import StoredModel
from denshare.tables import with_columns
from denshare.target import questions as answers
from denshare.target.questions import Subject, given_values

router = APIRouter(tags=["questions"], dependencies=[Depends(Allowed("query"))])

Question = Callable[..., answers.AtPoints]
"""A method of `Subject` that takes points, and perhaps options of its own."""

_QUICK_WORK = 20_000  # values of terms: about a tenth of a millisecond


class About(WhichDocument):
    column: list[Label] = Field(
        default_factory=list, max_length=MAX_COLUMNS, description="Ask about these columns alone. Repeatable."
    )
    given: list[str] = Field(
        default_factory=list, max_length=MAX_COLUMNS, description="COLUMN:VALUE, to condition on. Repeatable."
    )

    def subject(self, context: Context) -> Subject:
        return _subject(context, self, self.column, given_values(self.given))


class PointsInQuery(About):
    # /docs fills in a schema's `example`, but not its `examples`.
    x: list[str] = Field(
        description="Repeat it for more points. Commas separate one point's coordinates.",
        json_schema_extra={"example": ["95"]},
    )

    def points(self) -> list[list[float]]:
        points = []
        for number, text in enumerate(self.x, start=1):
            try:
                points.append([float(coordinate) for coordinate in text.split(",")])
            except ValueError:
                raise InvalidInput(f"x: row {number} is not a number, or numbers between commas") from None
        return points

    @classmethod
    def documented(cls) -> dict[str, Any]:
        """A route's `openapi_extra`."""
        fields = cls.model_json_schema()["properties"].items()
        return {
            "parameters": [
                {
                    "name": key,
                    "in": "query",
                    "required": key == "x",
                    "description": schema.get("description"),
                    "schema": schema,
                }
                for key, schema in fields
            ]
        }


class PointsInBody(Body, WhichDocument):
    x: Points = Field(description="A list of numbers (one column), or of rows.")
    column: list[Label] | Label = Field([], description="Ask about these columns alone.")
    given: dict[str, float] | list[str] = Field([], description='To condition on: {"age": 50}, or ["age:50"].')

    def subject(self, context: Context) -> Subject:
        columns = [self.column] if isinstance(self.column, str) else self.column
        return _subject(
            context, self, columns, self.given if isinstance(self.given, dict) else given_values(self.given)
        )


class PointsInFile(files.FileQuery, About):
    columns: Columns | None = None


class Outliers(Document):
    outliers: float = Field(0.05, description="The share of the population that the boundary leaves outside.")


class InsideInQuery(Outliers, PointsInQuery):
    pass


class InsideInBody(Outliers, PointsInBody):
    pass


class InsideInFile(Outliers, PointsInFile):
    pass


class SharesInQuery(About):
    p: list[float] = Field(
        description="A share of the population, from 0 to 1. Repeatable.", json_schema_extra={"example": [0.5]}
    )


class IntervalInQuery(About):
    coverage: float = Field(0.95, description="The share of the population inside the interval.")
    confidence: float = Field(0.9, description="How often the range of an end holds the true end.")


class SampleInQuery(About):
    n: int = Field(1, ge=1, le=MAX_BATCH_POINTS)
    seed: int | None = Field(None, ge=0, lt=2**63, description="The same seed gives the same draws.")


def _documented(
    in_body: type[PointsInBody] = PointsInBody, in_file: type[PointsInFile] = PointsInFile
) -> dict[str, Any]:
    return {
        "openapi_extra": in_file.documented(examples.TARGET_FILE, beside=in_body.documented(examples.POINTS)),
        "responses": {200: {"content": {media_type: {} for media_type in files.MEDIA_TYPES.values()}}},
    }


async def density(request: Request) -> Response:
    """The model's density at a few points."""
    # The busiest route. FastAPI's reading of a query, or a worker, would each cost more than the answer does.
    query = PointsInQuery.checked(files.query_fields(request.query_params, {"x", "column", "given"}))
    context: Context = request.state.context
    stored = await context.look_up(context.target.find, query.name, query.version)

    if query.column or query.given or len(query.x) * stored.model.density.most_work_per_point > _QUICK_WORK:
        pool: Workers = request.state.workers
        return await pool.questions.answer_query(request, _density, query)
    answer = _subject_in(stored, [], {}).density(query.points())
    return Response(answer.model_dump_json(), media_type="application/json")


router.add_api_route(
    "/density",
    density,
    response_model=answers.Densities,
    openapi_extra=PointsInQuery.documented(),
    route_class_override=DirectRoute,
)


@router.get("/cdf", response_model=answers.Shares)
async def cdf(query: Annotated[PointsInQuery, Query()], request: Request, pool: Pool) -> Response:
    """The share of the population at or below a few values."""
    return await pool.questions.answer_query(request, _cdf, query)


@router.get("/score", response_model=answers.Scores)
async def score(query: Annotated[PointsInQuery, Query()], request: Request, pool: Pool) -> Response:
    """How unusual a few points are."""
    return await pool.questions.answer_query(request, _score, query)


@router.get("/inside", response_model=answers.Insides)
async def inside(query: Annotated[InsideInQuery, Query()], request: Request, pool: Pool) -> Response:
    """Whether a few points lie in the region that the model knows."""
    return await pool.questions.answer_query(request, _inside, query)


@router.get("/quantile", response_model=answers.Quantiles)
async def quantile(query: Annotated[SharesInQuery, Query()], request: Request, pool: Pool) -> Response:
    """The values below which given shares of the population lie."""
    return await pool.questions.answer_query(request, _quantile, query)


@router.get("/interval", response_model=answers.CentralInterval)
async def interval(query: Annotated[IntervalInQuery, Query()], request: Request, pool: Pool) -> Response:
    """The central interval, such as a reference interval, with a confidence range for each end."""
    return await pool.questions.answer_query(request, _interval, query)


@router.get("/sample", response_model=answers.Draws)
async def sample(query: Annotated[SampleInQuery, Query()], request: Request, pool: Pool) -> Response:
    """Random rows from the model."""
    return await pool.questions.answer_query(request, _sample, query)


@router.post("/density", response_model=answers.Densities, **_documented())
async def density_of_batch(request: Request, pool: Pool) -> Response:
    """The model's density at many points. A file comes back with the answers in new columns."""
    return await _answer_batch(request, pool, Subject.density)


@router.post("/cdf", response_model=answers.Shares, **_documented())
async def cdf_of_batch(request: Request, pool: Pool) -> Response:
    """The share of the population at or below many values. A file comes back with one more column."""
    return await _answer_batch(request, pool, Subject.cdf)


@router.post("/score", response_model=answers.Scores, **_documented())
async def score_of_batch(request: Request, pool: Pool) -> Response:
    """How unusual many points are. A file comes back with the scores in new columns."""
    return await _answer_batch(request, pool, Subject.score)


@router.post("/inside", response_model=answers.Insides, **_documented(InsideInBody, InsideInFile))
async def inside_of_batch(request: Request, pool: Pool) -> Response:
    """Whether many points lie in the region that the model knows. A file comes back with one more column."""
    return await _answer_batch(request, pool, Subject.inside, InsideInBody, InsideInFile)


async def _answer_batch(
    request: Request,
    pool: Pool,
    question: Question,
    in_body: type[PointsInBody] = PointsInBody,
    in_file: type[PointsInFile] = PointsInFile,
) -> Response:
    if files.holds_json(request):
        return await pool.questions.answer(request, _batch, question, in_body)
    query = in_file.parsed(request.query_params)
    return await pool.questions.answer_file(request, _batch_file, question, query, files.accepted(request))


def _batch(context: Context, body: bytes, question: Question, in_body: type[PointsInBody]) -> answers.Answer:
    request = in_body.parsed(body)
    return question(request.subject(context), request.x, **_own_options(request))


def _batch_file(
    context: Context, body: bytes, question: Question, query: PointsInFile, accepted: list[str]
) -> Response:
    table = query.table(body)
    asked = partial(question, **_own_options(query))
    file, answer = ask_of_table(asked, query.subject(context), table, query.columns or query.column)
    if "application/json" in accepted:
        places = {"row_numbers": file.row_numbers.tolist(), "skipped_rows": file.skipped}
        return Response(to_json(dict(answer) | places), media_type="application/json")
    kind = next((kind for kind, media_type in files.MEDIA_TYPES.items() if media_type in accepted), table.kind)
    content = with_columns(table, file.kept, answer_columns(answer), kind)
    headers = {
        "Denshare-Version": str(answer.version),
        "Denshare-Columns": ",".join(map(quote, answer.columns)),
        "Denshare-Skipped-Rows": str(file.skipped),
    }
    return files.download(content, kind, question.__name__, headers)


def _own_options(request: Document) -> dict[str, Any]:
    return request.model_dump(include=set(Outliers.model_fields))


def _cdf(context: Context, query: PointsInQuery) -> answers.Shares:
    return query.subject(context).cdf(query.points())


def _quantile(context: Context, query: SharesInQuery) -> answers.Quantiles:
    return query.subject(context).quantile(query.p)


def _interval(context: Context, query: IntervalInQuery) -> answers.CentralInterval:
    return query.subject(context).interval(query.coverage, query.confidence)


def _density(context: Context, query: PointsInQuery) -> answers.Densities:
    return query.subject(context).density(query.points())


def _inside(context: Context, query: InsideInQuery) -> answers.Insides:
    return query.subject(context).inside(query.points(), query.outliers)


def _score(context: Context, query: PointsInQuery) -> answers.Scores:
    return query.subject(context).score(query.points())


def _sample(context: Context, query: SampleInQuery) -> answers.Draws:
    return query.subject(context).sample(query.n, query.seed)


def _subject(context: Context, which: WhichDocument, columns: list[str], given: dict[str, float]) -> Subject:
    return _subject_in(context.target.find(which.name, which.version), columns, given)


def _subject_in(stored: StoredModel, columns: list[str], given: dict[str, float]) -> Subject:
    return Subject.of(stored.entry.name, stored.entry.version, stored.model, columns, given)
