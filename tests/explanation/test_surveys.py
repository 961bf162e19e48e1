"""Check weights, outcome, profile table and typing tool against reference calculations."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import clusterlab as cl
from clusterlab.analysis import run_analysis
from clusterlab.explanation.estimates import apply_holm_correction
from clusterlab.export import methods_text
from clusterlab.export.script import generate_script
from clusterlab.preparation import prepare_table

ITEMS = [f"q{number}" for number in range(1, 7)]
ROW_COUNT = 600


def read_as_csv(frame):
    return cl.read_table(pd.DataFrame(frame).to_csv(index=False).encode())


def simulate_answers(means, rng):
    return pd.DataFrame(np.rint(rng.normal(means, 0.6)).clip(1, 5).astype(int), columns=ITEMS)


@pytest.fixture(scope="module")
def survey():
    """A simulated survey with two segments; the second is older and has higher churn."""
    rng = np.random.default_rng(0)
    is_second_segment = rng.random(ROW_COUNT) < 0.4
    frame = simulate_answers(
        np.where(is_second_segment[:, None], [2, 4] * 3, [4, 2] * 3), rng
    ).assign(
        age=rng.normal(40 + 6 * is_second_segment, 8).round(1),
        height=rng.normal(170, 8, ROW_COUNT).round(1),
        churn=np.where(rng.random(ROW_COUNT) < 0.1 + 0.2 * is_second_segment, "yes", "no"),
        **{"sampling weight": rng.lognormal(is_second_segment * 0.5, 0.5).round(3)},
    )
    analysis = cl.analyze(read_as_csv(frame), "kmeans", 2, columns=ITEMS)
    weighted = frame.assign(w=frame["sampling weight"], churned=frame["churn"] == "yes")
    return analysis, [weighted[analysis.clusters == number] for number in (1, 2)]


def compute_moments(cluster_frame, name):
    """Return the weighted mean, its linearized standard error, Kish's size and the df."""
    weights, values = cluster_frame.w, cluster_frame[name]
    size, mean = weights.sum() ** 2 / (weights**2).sum(), np.average(values, weights=weights)
    variance = ((weights * (values - mean)) ** 2).sum() / weights.sum() ** 2 * size / (size - 1)
    return mean, np.sqrt(variance), size, (weights**2).sum() ** 2 / (weights**4).sum() - 1


def compute_korn_graubard_size(cluster_frame, name):
    proportion, error, size, degrees = compute_moments(cluster_frame, name)
    t_ratio = stats.t.ppf(0.975, len(cluster_frame) - 1) / stats.t.ppf(0.975, degrees)
    return proportion * (1 - proportion) / (error**2 * (size - 1) / size) * t_ratio**2


def get_crosstab_rows(analysis):
    return {line.trait.column: line for line in analysis.description.crosstab.lines}


def test_weights_affect_shares_but_not_labels(survey):
    analysis, cluster_frames = survey
    totals = np.array([cluster_frame.w.sum() for cluster_frame in cluster_frames])
    assert analysis.shares == pytest.approx(totals / totals.sum())
    unweighted_table = analysis.table.with_roles({"sampling weight": "ignore"})
    unweighted_analysis = cl.analyze(unweighted_table, "kmeans", 2, columns=ITEMS)
    assert unweighted_analysis.clusters.equals(analysis.clusters)
    assert unweighted_analysis.shares == pytest.approx(unweighted_analysis.sizes / ROW_COUNT)
    assert not {"churn", "sampling weight"} & {*cl.analyze(analysis.table, "kmeans", 2).columns}
    assert "The clustering itself is not weighted" in methods_text.build_methods_paragraph(analysis)


def test_proportion_uses_wilson_interval_with_effective_size(survey):
    analysis, cluster_frames = survey
    for cluster_frame, actual in zip(
        [*cluster_frames, pd.concat(cluster_frames)], analysis.outcome.to_numpy(), strict=True
    ):
        proportion, _, kish_size, _ = compute_moments(cluster_frame, "churned")
        size, z = compute_korn_graubard_size(cluster_frame, "churned"), stats.norm.ppf(0.975)
        limits = np.roots([1 + z**2 / size, -2 * proportion - z**2 / size, proportion**2])
        assert actual == pytest.approx([proportion, *sorted(limits), kish_size])


def test_mean_uses_student_interval_with_linearized_variance(survey):
    table = survey[0].table.with_roles({"age": "outcome"})
    mean, error, size, degrees = compute_moments(survey[1][0], "age")
    limits = stats.t.interval(0.95, degrees, mean, error)
    actual = cl.analyze(table, "kmeans", 2, columns=ITEMS).outcome.loc[1]
    assert actual.tolist() == pytest.approx([mean, *limits, size])


def test_significance_tests_skip_clustered_columns(survey):
    lines, cluster_frames = get_crosstab_rows(survey[0]), survey[1]
    means, errors, _, degrees = np.transpose([compute_moments(f, "age") for f in cluster_frames])
    welch_degrees = (errors**2).sum() ** 2 / (errors**4 / degrees).sum()
    welch = 2 * stats.t.sf(np.ptp(means) / np.hypot(*errors), welch_degrees)
    assert lines["age"].p_values == pytest.approx([welch] * 2, rel=1e-6, abs=0)
    proportions = [compute_moments(frame, "churned")[0] for frame in cluster_frames]
    sizes = [compute_korn_graubard_size(frame, "churned") for frame in cluster_frames]
    counts = [[p * n, (1 - p) * n] for p, n in zip(proportions, sizes, strict=True)]
    pooled = stats.chi2_contingency(counts, correction=False).pvalue
    assert lines["churn"].p_values == pytest.approx([pooled] * 2, rel=1e-6, abs=0)
    marked = {name: line.marks.tolist() for name, line in lines.items() if line.marks.any()}
    assert marked == {"churn": [-1, 1], "age": [-1, 1]}
    assert all(np.isnan(lines[name].p_values).all() for name in ITEMS)


def test_holm_stops_at_the_first_test_that_fails():
    assert apply_holm_correction(np.array([0.03, 0.001, np.nan, 0.04])).tolist() == [
        False,
        True,
        False,
        False,
    ]
    assert apply_holm_correction(np.array([0.02, 0.001, 0.04])).all()


@pytest.mark.parametrize("top_two", [False, True])
def test_battery_statistic_is_uniform_saved_and_scripted(survey, top_two):
    analysis, cluster_frames = survey[0].with_top_two(top_two), survey[1]
    analysis.save(file := io.BytesIO())
    table = cl.load(file.getvalue()).profile_table.set_index("Column").loc[ITEMS]
    assert set(table["Shown as"]) == {"top two of 1–5" if top_two else "mean of 1–5"}
    cluster_means, overall_means = (
        np.average(
            cluster_frame[ITEMS] >= 4 if top_two else cluster_frame[ITEMS], 0, cluster_frame.w
        )
        for cluster_frame in (cluster_frames[0], pd.concat(cluster_frames))
    )
    assert table.iloc[:, 2].tolist() == pytest.approx(cluster_means)
    assert table["All rows"].tolist() == pytest.approx(overall_means)
    assert table["Index 1"].tolist() == pytest.approx(100 * cluster_means / overall_means)
    assert ("with_top_two()" in generate_script(analysis)) == top_two
    assert analysis.split(1).top_two == top_two


def test_response_style_is_detected_and_remedy_recovers_opinions(survey):
    rng = np.random.default_rng(0)
    response_bias, opinion = rng.choice([-1.1, 1.1], ROW_COUNT), rng.choice([-0.6, 0.6], ROW_COUNT)
    frame = simulate_answers(3 + response_bias[:, None] + np.outer(opinion, [1, -1] * 3), rng)
    analysis = cl.analyze(read_as_csv(frame), "kmeans", 2)
    remedy = analysis.description.response_style_remedy
    corrected = run_analysis(prepare_table(analysis.table, remedy), analysis.requested_settings)
    assert abs(np.corrcoef(corrected.clusters, opinion)[0, 1]) > 0.9
    assert not any(result.description.response_style_remedy for result in (corrected, survey[0]))


def test_typing_tool_selects_informative_question_first_and_generalizes():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3000, 6)), columns=ITEMS).round(2)
    frame["q4"] += 4 * (rng.random(3000) < 0.5)
    analysis = cl.analyze(frame[:900], "kmeans", 2, scaling="none")
    tool, new_rows = analysis.typing_tool, frame[900:]
    assert (tool.questions[0].column, tool.suggested_count) == ("q4", 1)
    is_correct = tool.place(new_rows) == analysis.assign(new_rows)["cluster"]
    assert is_correct.mean() == pytest.approx(tool.table["accuracy"][1], abs=0.02)


def test_names_use_distinct_question_text_and_category_levels():
    stem = "Please rate how much you enjoyed each of the following films. "
    is_fan = np.arange(200) < 120
    noise = np.random.default_rng(0).normal(0, 0.5, (3, 200))
    films = zip(("The Phantom Menace", "A New Hope", "Rogue One"), (3, -3, 0), noise, strict=True)
    ratings = read_as_csv(
        {
            stem + film: (5 + effect * is_fan + film_noise).round(1)
            for film, effect, film_noise in films
        }
    )
    for name in cl.analyze(ratings, "kmeans", 2).names:
        assert "Menace" in name or "Hope" in name
        assert "Please" not in name and "…" not in name
    plans = {
        "Contract": np.where(is_fan, "Month-to-month", "Two year"),
        "Internet": np.where(is_fan, "Fibre", "DSL"),
    }
    assert cl.analyze(read_as_csv(plans), "kmeans", 2).names == (
        "Month-to-month, Fibre",
        "Two-year contract, DSL",
    )


def test_edit_notes_use_cluster_names_at_edit_time(survey):
    named = survey[0].renamed({1: "Fans"})
    edited = named.merged(1, 2).renamed({1: "Everyone"}).split(1).renamed({1: "Half"})
    edited.save(file := io.BytesIO())
    assert cl.load(file.getvalue()).notes == edited.notes
    assert edited.notes == (
        f"“Fans” and “{named.names[1]}” were merged by hand.",
        "“Everyone” was split in two by hand.",
    )
