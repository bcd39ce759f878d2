"""A route for each question, and for each that is asked at points a second one, which takes a batch or a file."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Request, Response

from denshare.api import bodies, examples, queries
from denshare.api.context import Context
from denshare.api.gate import Allowed
from denshare.api.pools import pools_of
from denshare.errors import InvalidInput
from denshare.formats.answers import Answer, IntervalTable, Pointwise
from denshare.formats.export import Export, Format
from denshare.formats.options import TargetData
from denshare.intake import told_of
from denshare.limits import MAX_BATCH_POINTS
from denshare.present.export import as_file
from denshare.tables import Table, with_answers
from denshare.target.asking import AtPoints, Question
from denshare.target.model import Model
from denshare.target.models import subject_of
from denshare.target.questions import QUESTIONS, Density, Intervals, Sample

router = APIRouter(tags=["questions"], dependencies=[Depends(Allowed("query"))])

MEDIA_TYPES: dict[Format, str] = {
    "fhir": "application/fhir+json",
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_QUICK_WORK = 20_000  # values of terms: about a tenth of a millisecond


def _add_routes(name: str, kind: type[Question]) -> None:
    async def in_query(request: Request) -> Response:
        question = queries.parsed(kind, request.query_params)
        if isinstance(question, Sample) and question.n > MAX_BATCH_POINTS:
            raise InvalidInput("too_many_rows", field="n", limit=MAX_BATCH_POINTS)
        if isinstance(question, Density) and (response := await _at_once(request.state.context, question)):
            return response
        return await pools_of(request).questions.answer_query(request, question, _ask, _accepted(request))

    async def in_body(request: Request) -> Response:
        return await pools_of(request).questions.answer(request, kind, _ask_of_body, name, _accepted(request))

    # FastAPI's own handling of a request would cost more than a quick answer does.
    route: dict[str, Any] = {
        "name": name,
        "response_model": kind.answer_type(),
        "route_class_override": queries.DirectRoute,
    }
    in_get = {"parameters": queries.parameters(kind, without=set(TargetData.model_fields) - {"x"})}
    router.add_api_route(f"/{name}", in_query, description=kind.__doc__, openapi_extra=in_get, **route)
    if issubclass(kind, AtPoints):
        router.add_api_route(
            f"/{name}",
            in_body,
            methods=["POST"],
            description=f"{kind.__doc__} A file comes back with the answers in new columns.",
            openapi_extra=bodies.documented(kind, examples.POINTS, examples.TARGET_FILE),
            responses={200: {"content": {media_type: {} for media_type in list(MEDIA_TYPES.values())[1:]}}},
            **route,
        )


class IntervalsAsFile(Export, Intervals):
    __doc__ = Intervals.__doc__


for _name, _kind in (QUESTIONS | {"intervals": IntervalsAsFile}).items():
    _add_routes(_name, _kind)


async def _at_once(context: Context, question: Density) -> Response | None:
    """The busiest question is mostly less work than the way to a worker and back."""
    entry, model = await context.look_up(context.target.find, question.name, question.version)
    is_bare = question.model_fields_set <= {"name", "version", "x"}
    if not (is_bare and isinstance(model, Model)) or len(question.x) * model.density.most_work_per_point > _QUICK_WORK:
        return None
    return Response(
        question.put_to(subject_of(model), entry.name, entry.version).model_dump_json(), media_type="application/json"
    )


def _accepted(request: Request) -> list[str]:
    return list(map(bodies.media_type, request.headers.get("accept", "").split(",")))


def _kind_among(accepted: list[str]) -> Format | None:
    return next((kind for kind, media_type in MEDIA_TYPES.items() if media_type in accepted), None)


def _as_file(content: bytes, name: str, kind: Format, answer: Answer, told: Mapping[str, str]) -> Response:
    ending = "json" if kind == "fhir" else kind
    headers = {
        "Content-Type": MEDIA_TYPES[kind],  # given as a header, it gains no charset, which is the file's own
        "Content-Disposition": f'attachment; filename="{name}.{ending}"',
        "Denshare-Version": str(answer.version),
        "Denshare-Columns": ",".join(map(quote, answer.columns)),
    }
    return Response(content, headers=headers | dict(told))


def _ask(context: Context, question: Question, accepted: list[str]) -> Answer | Response:
    answer = context.target.ask(question)
    if (
        isinstance(question, Export)
        and isinstance(answer, IntervalTable)
        and (kind := question.format or _kind_among(accepted))
    ):
        return _as_file(as_file(answer, question.replaced(format=kind)), "intervals", kind, answer, {})
    return answer


def _ask_of_body(context: Context, question: AtPoints, name: str, accepted: list[str]) -> Answer | Response:
    if not isinstance(table := question.x, Table):
        return context.target.ask(question)
    entry, model, subject = context.target.asked(question)
    at_rows, rows = question.at_rows(model.report)
    answer = at_rows.put_to(subject, entry.name, entry.version)
    if "application/json" in accepted or not isinstance(answer, Pointwise):
        return told_of(answer, rows)
    kind = wanted if (wanted := _kind_among(accepted)) and wanted != "fhir" else table.kind
    told = {
        "Denshare-Skipped-Rows": str(rows.skipped),
        "Denshare-Header-Row": str(table.header_row or 0),
        "Denshare-Rows-Used": str(len(rows)),
        "Denshare-Reading": ",".join(f"{notice.code}={notice.values.get('count', 1)}" for notice in rows.notices),
    }
    return _as_file(with_answers(table, question, rows, answer, kind), name, kind, answer, told)
