"""`denshare project`, from two parties' wide tables to an adapted model."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from denshare.companions.kernel import Scaling
from denshare.companions.reduction import Reduction

METHODS = ["keca", "kcca", "pca"]
LOADINGS = np.random.default_rng(0).normal(size=(3, 40))


def wide(count, seed):
    rng = np.random.default_rng(seed)
    rows = rng.gamma(4, size=(count, 3)) @ LOADINGS + rng.normal(size=(count, 40))
    return pd.DataFrame(rows.round(3), columns=[f"lab {number}" for number in range(40)])


@pytest.fixture
def project(shell):
    wide(200, seed=1).to_csv("public.csv", index=False)

    def projected(table, options="", output="out.csv"):
        table.to_csv("own.csv", index=False)
        said = shell.text(f"project own.csv --reference public.csv -o {output} {options}")
        return pd.read_csv(output, dtype=str), said

    return projected


def test_the_output_feeds_a_fit_by_person_and_an_adaptation(shell, project):
    source = wide(3000, seed=2).assign(patient_id=[f"{row // 2:05}" for row in range(3000)], ward="east")
    source.loc[5, "lab 7"] = None
    reduced, source_map = project(source, "-k 2", "source.csv")
    assert list(reduced) == ["patient_id", "ward", "z1", "z2"]
    assert reduced["patient_id"].tolist() == source["patient_id"].tolist()
    assert np.flatnonzero(reduced["z1"].isna()).tolist() == [5]
    assert Path("source.csv").stat().st_mode & 0o777 == 0o600
    assert project(wide(30, seed=3), "-k 2", "target.csv")[1] == source_map
    assert project(wide(30, seed=3), "-k 2 --method pca")[1] != source_map

    fitted = shell.json("fit source.csv -c z1 -c z2 --person patient_id --epsilon 3 -o center.json")
    assert fitted["privacy"]["unit"] == "person"
    assert shell.json("adapt center.json target.csv")["columns"] == ["z1", "z2"]


@pytest.mark.parametrize("method", METHODS)
def test_a_rows_coordinates_depend_on_no_other_row_and_no_order_of_columns(project, method):
    rows = wide(300, seed=2)
    among_many, _ = project(rows, f"--method {method}")
    other = pd.concat([1000 * wide(2, seed=3), rows[257:258]]).iloc[:, ::-1].rename(columns=str.upper)
    among_outliers, _ = project(other, f"--method {method}")
    assert among_outliers.iloc[-1].tolist() == among_many.iloc[257].tolist()  # as text, so to the last bit


@pytest.mark.parametrize(("method", "count"), [*itertools.product(METHODS, [200]), ("keca", 2100)])
def test_another_machines_rounding_gives_the_same_coordinates(method, count):
    reference, rows = wide(count, seed=1).to_numpy(), wide(50, seed=2).to_numpy()
    disturbed = reference * np.random.default_rng(0).normal(1, 1e-14, reference.shape)
    here, there = (Reduction.of(public, 8, method)(rows) for public in (reference, disturbed))
    assert here == pytest.approx(there, abs=1e-8)


def test_pca_is_scikit_learns_up_to_sign():
    reference = wide(200, seed=1).to_numpy()
    expected = PCA(3).fit_transform(Scaling.of(reference)(reference))
    assert np.abs(Reduction.of(reference, 3, "pca")(reference)) == pytest.approx(np.abs(expected))


def test_a_kept_column_is_not_reduced(project):
    wide(200, seed=1).assign(patient=range(200)).to_csv("public.csv", index=False)
    reduced, _ = project(wide(3, seed=2).assign(patient=[7, 7, 9]), "--keep patient")
    assert reduced["patient"].tolist() == ["7", "7", "9"]


def test_a_few_rows_in_common_bring_a_warning(shell):
    wide(200, seed=1).to_csv("public.csv", index=False)
    pd.concat([wide(30, seed=2), wide(200, seed=1)[:2]]).to_csv("own.csv", index=False)
    status, _, remarks = shell.run("project own.csv --reference public.csv -o out.csv")
    assert (status, "holds 2 rows of own.csv" in remarks) == (0, True)


OWN, PUBLIC = wide(100, seed=2), wide(200, seed=1)
GRID = pd.DataFrame(itertools.product(range(4), repeat=3), columns=OWN.columns[:3])


@pytest.mark.parametrize(
    ("own", "public", "options", "words"),
    [
        (OWN, OWN, "", "public or synthetic"),
        (OWN, OWN.iloc[60:20:-1, ::-1], "", "public or synthetic"),
        (OWN, pd.concat([PUBLIC, OWN]), "", "public or synthetic"),
        (OWN.drop(columns="lab 9"), PUBLIC, "", "no column is named 'lab 9'"),
        (OWN.assign(Z1="a"), PUBLIC, "", "name of a coordinate"),
        (OWN.assign(**{"lab 3": "secret"}), PUBLIC, "", "6 and more, column 'lab 3' is not a number"),
        (OWN.assign(**{"lab 3": 1e200}), PUBLIC, "", "column 'lab 3': infinite, or beyond"),
        (OWN, PUBLIC[:5], "", "20 to 100,000"),
        (OWN, PUBLIC, "--keep absent", "about the reference"),
        (OWN, GRID, "--method pca", "too regular"),
        (OWN, GRID, "-k 4", "ask for fewer"),
        (OWN, PUBLIC, "-o public.csv", "would overwrite"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(shell, own, public, options, words):
    own.to_csv("own.csv", index=False)
    public.to_csv("public.csv", index=False)
    message = shell.failure(f"project own.csv --reference public.csv -o out.csv {options}")
    assert words in message
    assert "secret" not in message
    assert not Path("out.csv").exists()
