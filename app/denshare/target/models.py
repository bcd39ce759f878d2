"""Either kind of center into its own kind of model, and either kind of model from what is stored."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, overload

from threadpoolctl import threadpool_limits

from denshare import saving
from denshare.data.observations import Observations
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.options import TargetInput
from denshare.formats.panel import Panel, any_center
from denshare.intake import observed, warn_of_skipped
from denshare.limits import MAX_CENTERS
from denshare.target.adaptation import adapt_to
from denshare.target.model import Model
from denshare.target.panel.adaptation import adapt_panel
from denshare.target.panel.model import PanelModel
from denshare.target.subjects import Joint, Subject

AnyModel = Model | PanelModel
GivenCenter = Center | dict[str, Any]


@overload
def adapt(center: Panel, x: Any, **options: Any) -> PanelModel: ...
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
    first, joint = centers[0], [center for center in centers if isinstance(center, Center)]
    if len(centers) > 1 and len(joint) < len(centers):
        raise InvalidInput("not_for_panels", field="centers")
    if len(rows := observed(data, first.columns, first.groups)) > data.most_rows:
        raise InvalidInput("too_many_rows", field="x", limit=data.most_rows)
    if not isinstance(first, Panel):
        return adapt_to(joint, rows, data), rows
    with threadpool_limits(1):  # BLAS's own threads make its many small matrices far slower
        return adapt_panel(first, rows, data), rows


def model_from_json(text: str) -> AnyModel:
    return PanelModel.from_json(text) if _is_of_a_panel(text) else Model.from_json(text)


def load_model(path: saving.FilePath) -> AnyModel:
    return PanelModel.load(path) if _is_of_a_panel(Path(path).read_text("utf-8", "replace")) else Model.load(path)


def subject_of(known: AnyModel | Center | Panel) -> Subject:
    if isinstance(known, Center):
        columns = list(map(known.column, range(len(known.columns))))
        return Joint(known.distribution, columns, known.notices, known.privacy.noisy_rows or 0)
    return known.laws if isinstance(known, Panel) else known if isinstance(known, PanelModel) else known.joint


def _is_of_a_panel(text: str) -> bool:
    """Without parsing it twice. Only a panel's model has this key, and no user's text is a key in any other."""
    return '"panel":' in text
