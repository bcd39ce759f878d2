import pytest

import denshare
from tests.panels.laws import BY, results


@pytest.fixture(scope="session")
def population():
    return results(240_000, 99)


@pytest.fixture(scope="session")
def panel():
    return denshare.fit_source(results(18_000, 0), by=BY)
