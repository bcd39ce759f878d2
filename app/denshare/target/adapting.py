"""Either kind of center into its own kind of model."""

from collections.abc import Sequence
from typing import Any, overload

from threadpoolctl import threadpool_limits

from denshare.data.columns import bare_key
from denshare.data.observations import Observations
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.options import TargetInput
from denshare.formats.panel import Panel, any_center
from denshare.intake import warn_of_skipped, with_volunteers
from denshare.limits import MAX_CENTERS
from denshare.notices import Notice
from denshare.target.adaptation import adapt_to
from denshare.target.matching import columns_of
from denshare.target.model import Model
from denshare.target.models import AnyModel, subject_of
from denshare.target.panel.adaptation import adapt_panel
from denshare.target.panel.lenders import Lenders
from denshare.target.panel.model import PanelModel
from denshare.target.scale import misfits

GivenCenter = Center | dict[str, Any]


@overload
def adapt(center: Panel | Sequence[Panel], x: Any, **options: Any) -> PanelModel: ...
@overload
def adapt(center: GivenCenter | Sequence[GivenCenter], x: Any, y: Any = None, **options: Any) -> Model: ...
def adapt(center: Any, x: Any, y: Any = None, **options: Any) -> AnyModel:
    """Adapts a center to the target's rows `x` (n, d), or to its pairs of `x` and densities `y` (n,).

    A list of up to 10 centers is weighed by the data; the first names the columns, and gives their units and bounds.
    `options` are the fields of `TargetInput`, and none is needed. A data frame's columns are matched by name.
    """
    centers = list(map(any_center, center if isinstance(center, list | tuple) else [center]))
    model, rows = adapted(centers, TargetInput.checked({"x": x, "y": y, **options}))
    warn_of_skipped(rows)
    return model


def adapted(centers: Sequence[Center | Panel], data: TargetInput) -> tuple[AnyModel, Observations]:
    if not 0 < len(centers) <= MAX_CENTERS:
        raise InvalidInput("center_count", field="centers", limit=MAX_CENTERS)
    joint, panels = (
        [own for own in centers if isinstance(own, Center)],
        [own for own in centers if isinstance(own, Panel)],
    )
    if joint and panels:
        raise InvalidInput("panels_and_centers", field="centers")
    for center in centers:
        center.check_signer(data.trust)
    known = Lenders(panels) if panels else joint[0]
    rows = with_volunteers(data, known.columns, centers[0].groups)
    data.check_count(len(rows), field="x")
    with threadpool_limits(1):  # BLAS's own threads make its many small matrices far slower
        if rows.y is None:
            columns_of(known, rows, data)  # for its checks
            _check_scale(centers, rows, data)
        model = adapt_panel(known, rows, data) if isinstance(known, Lenders) else adapt_to(joint, rows, data)
    return model, rows


def _check_scale(centers: Sequence[Center | Panel], rows: Observations, data: TargetInput) -> None:
    """Rows that suit any center are in the right unit. One that names no unit lends none, and is simply stretched."""
    found: dict[str, list[Notice]] = {}
    for subject in map(subject_of, centers):
        doubts = list(misfits(subject, rows, data.convert, are_healthy=True))
        for column in subject.described:
            own = [doubt for doubt in doubts if doubt.column == column.name]
            first = found.get(key := bare_key(column.name), [doubt for doubt in own if doubt.field or column.unit])
            found[key] = first if own else []
    if notices := [notice for own in found.values() for notice in own]:
        raise InvalidInput.of(notices)
