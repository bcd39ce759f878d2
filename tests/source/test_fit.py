import numpy as np
import pandas as pd
import pytest
from scipy import stats

from denshare import Center, InvalidInput, UnusableRows, fit_source
from denshare.formats.options import SourceInput
from denshare.privacy.noise import add_discrete_gaussian
from denshare.source.fit import PreparedFit
from tests.privacy.seeded import seeded_noise

SAMPLER = "denshare.privacy.curator.add_discrete_gaussian"


@pytest.fixture(autouse=True)
def scales(monkeypatch):
    """Makes the noise repeatable, and lists the scale of each draw."""
    drawn, noise = [], seeded_noise(0)

    def add_noise(totals, scale):
        drawn.append(scale)
        return noise(totals, scale)

    monkeypatch.setattr(SAMPLER, add_noise)
    return drawn


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def pdf(center, x):
    return np.exp(center.density.logpdf(np.reshape(x, (-1, len(center.columns))).astype(float)))


def loss(center, law):
    """Nats lost against the true law."""
    rows = law.rvs(size=4000, random_state=1)
    return np.mean(law.logpdf(rows) - center.density.logpdf(rows.reshape(4000, -1)))


LAWS = {
    "tiny scale": (stats.norm(0, 1e-25), None),
    "huge scale": (stats.norm(0, 1e28), None),
    "timestamps": (stats.norm(1.7e9, 3600), None),
    "timestamps a hundredth of a second apart": (stats.norm(-1.7e9, 0.01), None),
    "Cauchy": (stats.cauchy(), None),
    "log-normal": (stats.lognorm(1.5), [[0, None]]),
    "edge at a bound": (stats.expon(), [[0, None]]),
    "uniform": (stats.uniform(3, 2), [[3, 5]]),
    "bounds far too wide": (stats.norm(70, 2), [[-1e30, 1e30]]),
}


@pytest.mark.parametrize(("law", "bounds"), LAWS.values(), ids=LAWS)
@pytest.mark.parametrize(
    ("rows", "epsilon", "most"), [(20_000, 1, 0.01), (500, 1, 0.12), (5000, 0.1, 0.12), (125, 4, 0.15)]
)
def test_one_column_is_close_to_its_law(law, bounds, rows, epsilon, most):
    assert loss(fit_source(law.rvs(rows, random_state=0), bounds=bounds, epsilon=epsilon), law) < most


@pytest.mark.parametrize(("law", "most"), [(stats.norm(), 6e-6), (stats.t(5), 1.2e-5)], ids=["normal", "t(5)"])
def test_squared_error_from_ten_thousand_rows(law, most):
    grid = np.linspace(-4, 4, 500)
    centers = [fit_source(law.rvs(10_000, random_state=seed)) for seed in range(15)]
    assert np.median([np.mean((pdf(center, grid) - law.pdf(grid)) ** 2) for center in centers]) < most


def test_far_outliers_leave_the_bulk_alone(rng):
    center = fit_source(np.r_[rng.normal(size=10_000), 1e30, -1e6, rng.normal(1e9, 1e8, 200)])
    assert pdf(center, 0) == pytest.approx(0.391, rel=0.05)
    assert center.density.cdf(np.array([1e6])) == pytest.approx(0.98, abs=0.005)


@pytest.mark.parametrize(
    ("step", "phase", "declared"),
    [(10, 0, True), (10, 0.5, True), (10, 0, False), (1, 0, False), (5.754, 0, False), (7.3, 0, False)],
)
def test_rounded_values_leave_no_comb(rng, step, phase, declared):
    rows = (np.round(rng.normal(40, 10, 20_000) / step - phase) + phase) * step
    center = fit_source(rows, resolution=[step] if declared else None)
    grid = np.linspace(25, 55, 200)
    np.testing.assert_allclose(pdf(center, grid), stats.norm(40, 10).pdf(grid), rtol=0.12)


@pytest.mark.parametrize("value", [0, 7.3])
@pytest.mark.parametrize("share", [0.4, 0.95])
def test_a_value_that_many_rows_share_keeps_its_mass_and_so_do_the_rest(rng, value, share):
    center = fit_source(np.where(rng.random(20_000) < share, value, rng.normal(30, 5, 20_000)), keep_all=True)
    below = center.density.cdf(np.array([value - 0.5, value + 0.5, 30]))
    np.testing.assert_allclose(below, [0, share, (1 + share) / 2], atol=0.012)


@pytest.mark.parametrize(("width", "rows", "most"), [(2, 10_000, 0.04), (8, 10_000, 0.1), (8, 1414, 0.5)])
def test_correlated_columns_of_any_scale(rng, width, rows, most):
    mixing, scales = rng.normal(size=(width, width)), np.logspace(-9, 9, width)
    law = stats.multivariate_normal(np.full(width, 1000), mixing @ mixing.T + 0.1 * np.eye(width))
    center = fit_source(law.rvs(rows, random_state=0) * scales)
    test = law.rvs(4000, random_state=1)
    assert np.mean(law.logpdf(test) - center.density.logpdf(test * scales)) < most  # the scales multiply to 1


def test_clusters_in_several_columns(rng):
    means = rng.normal(0, 4, (4, 3))
    rows, test = np.split(rng.normal(size=(14_000, 3)) + means[rng.integers(4, size=14_000)], [10_000])
    truth = np.mean([stats.multivariate_normal(mean).pdf(test) for mean in means], axis=0)
    center = fit_source(rows)
    assert np.mean(np.log(truth / pdf(center, test))) < 0.15
    assert len(center.weights) <= 92


def test_collinear_columns_give_a_thin_valid_ridge(rng):
    center = Center.from_json(fit_source(rng.normal(size=(10_000, 1)) * [1, 2] + [0, 5]).to_json())
    draws = center.density.sample(2000, rng)
    assert np.median(np.abs(draws[:, 1] - 2 * draws[:, 0] - 5)) < 0.01
    assert draws[:, 0].std() == pytest.approx(1, abs=0.1)


def test_rows_outside_the_bounds_are_clamped(rng):
    center = fit_source(rng.normal(size=10_000), bounds=[[-1, 1]])
    np.testing.assert_allclose(center.density.cdf(np.array([-0.95, 0.95])), stats.norm.cdf([-0.95, 0.95]), atol=0.02)


def test_the_center_states_its_guarantee_and_its_labels(rng):
    center = fit_source(
        rng.normal(size=5000), epsilon=2, columns=["glucose"], resolution=[0.01], metadata={"units": ["mg/dL"]}
    )
    privacy = center.privacy
    assert (privacy.mechanism, privacy.epsilon, privacy.delta, privacy.unit) == ("discrete_gaussian", 2, 1e-6, "row")
    assert 0 < abs(privacy.noisy_rows - 5000) < 100
    assert (center.columns, center.resolution, center.metadata.units) == (["glucose"], [0.01], ["mg/dL"])


def test_the_real_noise_differs_from_fit_to_fit(rng, monkeypatch):
    monkeypatch.setattr(SAMPLER, add_discrete_gaussian)
    rows = rng.normal(size=2000)
    assert fit_source(rows).id != fit_source(rows).id


def test_a_data_frame_names_the_columns_and_can_be_reordered(rng):
    frame = pd.DataFrame({"age": rng.normal(50, 5, 2000), "dose": rng.normal(2, 1, 2000)})
    assert fit_source(frame).columns == ["age", "dose"]
    center = fit_source(frame, columns=["dose", "age"])
    np.testing.assert_allclose(np.median(center.density.sample(2000, rng), axis=0), [2, 50], rtol=0.1)


@pytest.mark.parametrize(("most", "kept"), [(None, 1), (3, 3)])
def test_a_person_is_capped_and_the_noise_grows_to_match(rng, scales, most, kept):
    fit_source(rng.normal(size=1000))
    for_a_row = scales[0]
    scales.clear()
    person = np.r_[np.repeat(np.arange(2000), 4), np.full(8000, -1)]
    rows = np.where(person < 0, 50, rng.normal(size=16_000))
    center = fit_source(rows, person=person, max_rows_per_person=most)
    assert (center.privacy.unit, center.privacy.max_rows_per_person) == ("person", kept)
    assert center.privacy.noisy_rows == pytest.approx(2000 * kept, rel=0.08)
    assert scales[0] == pytest.approx(kept * for_a_row)
    assert center.density.cdf(np.array([10.0])) > 0.99


def test_the_papers_method_runs_on_the_private_pilot(rng):
    rows = rng.normal(size=10_000)
    center = fit_source(rows, bandwidth=0.5)
    assert center.privacy.epsilon == 1
    assert np.median(center.kernel.covariances) == pytest.approx(0.25)
    assert loss(center, stats.norm()) < 0.02
    assert not np.isin(center.points, rows).any()


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_a_published_curve_claims_nothing_and_draws_no_noise(scales, method):
    x = np.linspace(-5, 5, 200)
    prepared = PreparedFit.of(SourceInput(x=x, y=stats.norm.pdf(x), publish_curve=True, method=method))
    assert (prepared.input, prepared.options.chosen_method, prepared.epsilon, prepared.unit) == (
        "pairs",
        method,
        None,
        None,
    )
    center = prepared.run()
    assert (center.privacy.mechanism, center.privacy.epsilon, scales) == ("none", None, [])
    assert pdf(center, 0) == pytest.approx(0.399, rel=0.02)


@pytest.mark.parametrize("rows", [[123.456], [123.456] * 5000])
def test_well_formed_rows_are_refused_only_after_the_noise(scales, rows):
    prepared = PreparedFit.of(SourceInput(x=rows))
    assert (prepared.input, prepared.epsilon, prepared.unit, scales) == ("rows", 1, "row", [])
    assert "123" not in repr(prepared)
    with pytest.raises(UnusableRows) as refusal:
        prepared.run()
    assert scales
    assert "123" not in str(refusal.value)


def test_too_few_rows_are_told_how_many_are_needed(rng):
    with pytest.raises(UnusableRows, match="need about 1,000"):
        fit_source(rng.normal(size=(100, 4)))


@pytest.mark.parametrize("value", [0, 7.3, -1.7e9, 1e30])
@pytest.mark.parametrize("rows", [710, 20_000])
def test_a_constant_column_is_refused_by_name(rng, value, rows):
    with pytest.raises(UnusableRows, match="'dose' is constant"):
        fit_source(np.c_[rng.normal(size=rows), np.full(rows, value)], columns=["age", "dose"])


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"y": [0.1, 0.2]}, "curve_needs_consent"),
        ({"publish_curve": True}, "consent_needs_curve"),
        ({"y": [0.1, 0.2], "publish_curve": True, "person": [1, 2]}, "person_in_curve"),
        ({"max_rows_per_person": 2}, "cap_needs_person"),
    ],
)
def test_options_that_muddle_the_guarantee_are_refused_before_any_noise(scales, fields, code):
    with pytest.raises(InvalidInput) as refusal:
        fit_source([1, 2], **fields)
    assert (refusal.value.notices[0].code, scales) == (code, [])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"person": [1]}, "one id for each row"),
        ({"bounds": [[0, 1], [0, 1]]}, "bounds: it has 2 entries"),
        ({"metadata": {"units": ["m", "s"]}}, "units: it has 2 entries"),
        ({"seed": 1}, "seed"),
        ({"x": [1, float("inf")]}, "row 2"),
        ({"x": pd.DataFrame({"age": [1, 2], "Age": [1, 2]})}, "same name"),
    ],
)
def test_malformed_input_is_refused_before_any_noise(scales, fields, cause):
    with pytest.raises(InvalidInput, match=cause):
        fit_source(**{"x": [1, 2]} | fields)
    assert not scales
