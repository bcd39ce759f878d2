"""The refusal of rows that were not said to be routine results, and plainly are."""

from collections.abc import Mapping

import numpy as np

from denshare.errors import InvalidInput
from denshare.target import priors
from denshare.target.fit import Measured


def refuse_routine(columns: Mapping[str, Measured]) -> None:
    """Illness may show in one column alone, or a little in many."""
    leads = {name: own.routine_lead for name, own in columns.items() if len(own.low) >= priors.FEWEST_AS_ROUTINE}
    if leads and np.logaddexp(np.array([*leads.values()]) - np.log(len(leads)), 0).sum() > priors.PLAINLY_ROUTINE:
        raise InvalidInput("seem_routine", column=max(leads, key=leads.__getitem__))
