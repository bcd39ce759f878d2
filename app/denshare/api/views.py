"""What the page asks of a center and of a model alike."""

from typing import Annotated

from pydantic import BaseModel, Field

from denshare.api import examples
from denshare.data.groups import Groups, group_in_words
from denshare.formats.answers import IntervalTable
from denshare.formats.document import Label, Typed
from denshare.formats.limits import Levels
from denshare.formats.requests import WhichDocument
from denshare.present import results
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


class NamedGroup(BaseModel):
    label: str
    given: list[str]
    levels: Levels


def named(groups: Groups | None) -> list[NamedGroup]:
    listed = groups.listed if groups and groups.axes else []
    return [
        NamedGroup(label=group_in_words(group), given=results.given_for(group), levels=dict(group)) for group in listed
    ]


def table_of(subject: Subject, question: Intervals) -> results.ShownTable:
    table = question.put_to(subject, question.name, question.version or 0)
    assert isinstance(table, IntervalTable)
    return results.of_limits(table)


def drawn_alone(series: Series, subject: Subject, view: View) -> Drawing:
    given = Interval.checked({"given": view.group}).given
    if (groups := subject.groups) and len(numbers := groups.matching(given)) > 1:
        given = groups.given_for(numbers[0])  # a merged line is shown by its first group
    about = subject.narrowed(view.column[:2], given)
    return draw({series: about.density}, about.columns, about.columns)
