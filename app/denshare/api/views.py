"""What the page asks of a center and of a model alike."""

from typing import Annotated

from pydantic import BaseModel, Field

from denshare.api import examples
from denshare.formats.answers import IntervalTable
from denshare.formats.document import Label, Typed
from denshare.formats.requests import WhichDocument
from denshare.present import results
from denshare.present.age_curves import AgeChart, chart_of, for_medians
from denshare.present.curves import Drawing, Series, draw
from denshare.target.questions import Interval, Intervals
from denshare.target.subjects import Subject


class View(WhichDocument):
    column: Annotated[list[Label], Typed("NAME", list)] = Field(
        min_length=1,
        max_length=2,
        description="One column for a curve, or two for contours.",
        json_schema_extra={"example": examples.FIT["columns"]},
    )
    group: Annotated[list[Label], Typed("COLUMN:VALUE", list)] = Field(
        default=[], description="Picks a panel's group, or holds other columns at these values."
    )


class Centiles(BaseModel):
    charts: list[AgeChart] = Field(description="One for each column. There are none without a smooth key.")


def centiles_of(subject: Subject, question: Intervals) -> Centiles:
    if not (axis := subject.groups and subject.groups.smooth):
        return Centiles(charts=[])
    charts = []
    for column in question.columns_among(subject):
        asked = question.replaced(column=column.name, given={}, merged=False)
        tables = (_put(own, subject) for own in (asked, asked.replaced(merged=True), for_medians(asked)))
        charts.append(chart_of(axis, *(table.intervals for table in tables)))
    return Centiles(charts=charts)


def table_of(subject: Subject, question: Intervals) -> results.ShownTable:
    return results.of_limits(_put(question, subject))


def _put(question: Intervals, subject: Subject) -> IntervalTable:
    table = question.put_to(subject, question.name, question.version or 0)
    assert isinstance(table, IntervalTable)
    return table


def drawn_alone(series: Series, subject: Subject, view: View) -> Drawing:
    given = Interval.checked({"given": view.group}).given
    if (groups := subject.groups) and len(numbers := groups.matching(given)) > 1:
        given = groups.given_for(numbers[0])  # a merged line is shown by its first group
    about = subject.narrowed(view.column[:2], given)
    return draw({series: about.density}, about.columns, about.columns)
