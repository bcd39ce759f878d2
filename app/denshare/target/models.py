"""Either kind of model from what is stored, and as something to ask. This loads none of the code that adapts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from denshare import saving
from denshare.formats.center import Center
from denshare.formats.panel import Panel, any_center
from denshare.formats.release import Release
from denshare.formats.verification import Verification, VerifyInput
from denshare.target.model import Model
from denshare.target.panel.model import PanelModel
from denshare.target.subjects import Joint, Subject
from denshare.target.verification import study

AnyModel = Model | PanelModel


def model_from_json(text: str) -> AnyModel:
    return PanelModel.from_json(text) if _is_of_a_panel(text) else Model.from_json(text)


def load_model(path: saving.FilePath) -> AnyModel:
    return PanelModel.load(path) if _is_of_a_panel(Path(path).read_text("utf-8", "replace")) else Model.load(path)


def subject_of(known: AnyModel | Center | Panel) -> Subject:
    if isinstance(known, Center):
        columns = list(map(known.column, range(len(known.columns))))
        return Joint(known.distribution, columns, known.notices, known.privacy.noisy_rows or 0)
    return known.laws if isinstance(known, Panel) else known.subject


def verified(center: Release, x: Any, options: Mapping[str, Any]) -> Verification:
    """A center is no laboratory's record, so its rounds are not kept."""
    done = study.of_model(subject_of(any_center(center)), None, VerifyInput.checked({"x": x, **options}), ())
    return done.model_copy(update={"kind": "center", "name": center.name, "version": center.version})


def _is_of_a_panel(text: str) -> bool:
    """Without parsing it twice. Only a panel's model has this key, and no user's text is a key in any other."""
    return '"panel":' in text
