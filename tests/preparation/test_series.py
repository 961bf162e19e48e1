"""Time series: reshaping, preprocessing, naming, export and prediction."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl
from clusterlab.cli import main
from clusterlab.examples import EXAMPLES, simulated
from clusterlab.explanation.trends import describe_shape
from clusterlab.export.report import render_report
from clusterlab.export.script import generate_script
from clusterlab.figures.cluster_plot import plot_clusters
from clusterlab.tables import (
    OverTime,
    as_table,
    detect_panel,
    has_series_columns,
    over_time,
    transpose,
)
from clusterlab.tables.inference.periods import parse_periods

LONG_FRAME = simulated.visitors()
WIDE_FRAME = LONG_FRAME.pivot(index="museum", columns="year", values="visitors")


def make_museum_table(frame=LONG_FRAME, values="visitors"):
    return over_time(as_table(frame), "museum", "year", values)


def test_missing_periods_are_interpolated_and_ends_are_padded():
    csv_data = b"who,year,x\nA,2010,9.5\nA,2000,4.5\nB,2002,1.5\nB,2002,2.5\nB,2010,3.5\n"
    table = over_time(cl.read_table(csv_data), "who", "year", "x")
    assert table.frame.columns.tolist() == ["who", "x 2000", "x 2002", "x 2010"]
    assert np.allclose(table.frame.iloc[:, 1:], [[4.5, 5.5, 9.5], [2, 2, 3.5]])
    assert "average" in table.notes[-1] and "Filled 2 gaps" in table.notes[-1]


@pytest.mark.parametrize(
    ("time_column", "values", "cause"),
    [("group", "visitors", "order"), ("year", [], "at least one"), ("year", "year", "different")],
)
def test_invalid_series_arguments_are_rejected(time_column, values, cause):
    with pytest.raises(cl.ClusterlabError, match=cause):
        over_time(as_table(LONG_FRAME), "museum", time_column, values)


@pytest.mark.parametrize(
    "headers",
    [
        ["1999", "2000", "2010"],
        ["Nov 23", "Dec 23", "Jan 24"],
        ["2023 Q3", "2023 Q4", "2024 Q1"],
        ["3/4/24", "25/4/24", "1/5/24"],
        ["week 2", "week 9", "week 10"],
        ["t2", "t9", "t10"],
    ],
)
def test_period_headers_sort_chronologically(headers):
    periods = parse_periods(headers[::-1])
    assert sorted(periods, key=lambda name: periods[name].time) == headers


def test_measure_named_like_a_period_stays_a_measure():
    table = make_museum_table(
        LONG_FRAME.assign(Q1=LONG_FRAME.visitors, Q2=1 / LONG_FRAME.visitors), ["Q1", "Q2"]
    )
    assert cl.analyze(table, "kmeans", 2).prepared.transform.timeline.measures == ("Q1", "Q2")


def test_series_detection_accepts_long_and_wide_tables_only():
    assert detect_panel(as_table(LONG_FRAME)) == OverTime("museum", "year", ("visitors",))
    table = cl.read_table(WIDE_FRAME.assign(area=np.arange(80) ** 1.5).to_csv().encode())
    assert table.layout == "series" and table.names("describe") == ("area",)
    assert transpose(table).layout == "records"
    assert has_series_columns(as_table(WIDE_FRAME.set_axis(range(25), axis=1).add_prefix("t")))
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 25))).add_prefix("t")
    for non_series_table in (as_table(noise), *(example.load() for example in EXAMPLES.values())):
        assert detect_panel(non_series_table) is None and not has_series_columns(non_series_table)


def test_panel_with_integer_ids_and_periods_is_detected():
    frame = LONG_FRAME.assign(
        museum=LONG_FRAME.museum.str[1:].astype(int), year=LONG_FRAME.year - 1999
    )
    table = as_table(frame.rename(columns={"museum": "shop", "year": "week"}))
    assert (step := detect_panel(table)) == OverTime("shop", "week", ("visitors",))
    assert step.apply(table).names("cluster")[9] == "visitors week 10"


def test_periods_share_one_scale_even_under_the_automatic_choice():
    frame = WIDE_FRAME.dropna().head(40)
    frame[2000] = 100.0
    analysis = cl.analyze(frame[frame.columns[::-1]])
    prepared, values = analysis.prepared, frame.to_numpy()[analysis.prepared.rows]
    assert prepared.columns == tuple(map(str, frame.columns))
    assert np.allclose(prepared.matrix, (values - values.mean()) / values.std())


def test_level_and_shape_group_differently():
    steps, noise = np.linspace(0, 5, 8), np.random.default_rng(0).normal(0, 0.1, (20, 8))
    lines = [level + sign * steps for level in (10, 30) for sign in (1, -1) for _ in range(5)]
    frame = pd.DataFrame(lines + noise, columns=range(2001, 2009))
    level, shape = (
        cl.analyze(frame, "kmeans", 2, scale_rows=row_scaling)
        for row_scaling in ("none", "standard")
    )
    assert adjusted_rand_score(level.clusters, np.arange(20) // 10) == 1
    assert adjusted_rand_score(shape.clusters, np.arange(20) // 5 % 2) == 1
    assert {name.split()[0].strip(",") for name in level.names} == {"High", "Low"}
    assert set(shape.names) == {"Rising", "Falling"}


def test_slope_continuum_is_bimodal_when_standardized_but_not_when_centered():
    slopes = np.linspace(-1, 1, 40)
    frame = pd.DataFrame(np.exp(np.outer(slopes, range(6))), columns=range(2001, 2007))
    prepared = cl.analyze(frame, "kmeans", 2, scale_rows="standard").prepared
    assert np.abs(prepared.matrix[:, -1]).min() > 0.5
    last_values = np.sort(prepared.centered_series_space.points[:, -1])
    assert np.allclose(np.diff(last_values), last_values[1] - last_values[0])


def test_constant_series_standardizes_to_zeros():
    frame = pd.DataFrame([[0.1] * 6, [0.7] * 6, [1, 2, 3, 4, 5, 6.5]], columns=range(2001, 2007))
    matrix = cl.analyze(frame, "kmeans", 2, scale_rows="standard", scaling="none").prepared.matrix
    assert not matrix[:2].any()


def test_non_period_columns_give_kind_table():
    prepared = cl.analyze(
        make_museum_table(), "kmeans", 2, columns=["visitors 2000", "group"]
    ).prepared
    assert prepared.data_kind.name == "table" and "not a run of periods" in " ".join(
        prepared.receipt
    )


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        ([0, 0, 0, 0, 0, -1, -2, -3], "fell after 1990"),
        ([0, 1, 2, 3, 3, 3, 3, 3], "rose until 1980"),
        ([0, 1, 2, 3, 2, 1, 0, 0], "peaked in 1980"),
        ([3, 2, 0, 1, 2, 3, 3, 3], "dipped in 1970"),
        ([0, 2, 0, 3, 0, 2, 0, 2], "uneven, highest in 1980"),
        ([0, 0.1, 0, 0, 0.1, 0, 0, 0], "steady"),
    ],
)
def test_trend_description_matches_the_series(series, expected):
    assert (
        describe_shape(np.array(series, float), [str(year) for year in range(1950, 2030, 10)])
        == expected
    )


def test_museum_example_is_clustered_named_and_plotted_as_lines():
    example = EXAMPLES["museums"]
    analysis = cl.analyze(example.load(), **example.settings)
    assert adjusted_rand_score(analysis.table.frame["group"], analysis.clusters) > 0.95
    assert {"High and rising", "Low and falling"} <= set(analysis.names)
    medians = [trace.y for trace in plot_clusters(analysis).figure.data if trace.name == "Median"]
    assert np.allclose(
        medians, analysis.table.frame[analysis.columns].groupby(analysis.clusters).median()
    )
    assert "Visitors over time" in render_report(analysis)
    exec(generate_script(analysis), namespace := {})
    assert namespace["analysis"].clusters.equals(analysis.clusters)


def test_time_warping_equals_tslearn():
    """From tslearn 0.11's `cdist_dtw`, with a Sakoe-Chiba radius of 2."""
    walks, pairs = np.random.default_rng(0).normal(size=(3, 20, 2)).cumsum(1), np.triu_indices(3, 1)
    univariate = cl.pairwise_distances(walks[:, :, 0], "dtw")
    assert np.allclose(univariate[pairs], [36.51444674776875, 5.120986850553924, 34.35834417967342])
    names = [f"{measure} {2000 + step}" for step in range(20) for measure in "ab"]
    frame = pd.DataFrame(walks.reshape(3, -1), columns=names)
    prepared = cl.analyze(frame, "kmedoids", 2, metric="dtw", scaling="none").prepared
    order = np.argsort(prepared.rows)
    multivariate = prepared.get_space("dtw").compute_distances()[np.ix_(order, order)]
    assert np.allclose(
        multivariate[pairs], [39.70206309197557, 10.519007144980487, 35.76402133206513]
    )


def test_the_window_bounds_the_shift():
    spikes = np.eye(10)[[3, 5]]
    distances = [cl.pairwise_distances(spikes, "dtw", window=window)[0, 1] for window in (0, 1, 2)]
    assert distances == pytest.approx([2**0.5, 2**0.5, 0])
    random_series = np.random.default_rng(0).normal(size=(150, 7))
    assert np.allclose(
        cl.pairwise_distances(random_series, "dtw", window=0), cl.pairwise_distances(random_series)
    )


def test_ragged_series_are_rejected_or_padded_with_a_note():
    ragged = [[1.5, 2, 3, 4], [1, 2, 3], [9, 8, 7, 6.5], [9, 8]]
    with pytest.raises(cl.ClusterlabError, match="differ in length"):
        cl.pairwise_distances(ragged, "dtw")
    analysis = cl.analyze(ragged, "kmedoids", 2, metric="dtw")
    assert adjusted_rand_score(analysis.clusters, [0, 0, 1, 1]) == 1
    assert "ends early" in " ".join(analysis.prepared.receipt)
    with pytest.raises(cl.ClusterlabError, match="one row for each series"):
        cl.analyze(LONG_FRAME, metric="dtw")


@pytest.mark.parametrize("metric", ["euclidean", "dtw"])
def test_loaded_analysis_assigns_new_series_in_long_format(metric):
    analysis = cl.analyze(
        make_museum_table(), "kmedoids", 4, metric=metric, window=2, scale_rows="standard"
    )
    analysis.save(file := io.BytesIO())
    saved = cl.load(file.getvalue())
    assert saved.names == analysis.names and saved.prepared.config.window == 2
    new_rows = LONG_FRAME.assign(visitors=LONG_FRAME.visitors * 1.01).query("year != 2005")
    assert saved.assign(new_rows)["cluster"].tolist() == analysis.clusters.tolist()
    single_prediction = saved.assign(new_rows.query("museum == 'M007'"))
    assert single_prediction["cluster"].tolist() == [analysis.clusters[6]]
    with pytest.raises(cl.ClusterlabError, match="at least half"):
        saved.assign(new_rows.query("year < 2004"))


def test_pages_offer_series_layout_and_shape_scaling(open_app, get_app_workspace):
    app = open_app("data", as_table(LONG_FRAME.head(500)))
    next(b for b in app.button if b.label == "museums over time").click().run()
    app.switch_page("pages/prepare.py").run()
    next(element for element in app.segmented_control if element.label == "Group by").set_value(
        "standard"
    ).run()
    workspace = get_app_workspace(app)
    assert not app.exception
    assert (workspace.table.layout, workspace.config.scale_rows) == ("series", "standard")
    app.switch_page("pages/cluster.py").run()
    assert not app.exception and any(
        "from 2000 to 2024" in element.value for element in app.caption
    )


def test_cli_suggests_over_time_and_its_script_reproduces_the_clusters(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    LONG_FRAME.head(500).to_csv("long.csv", index=False)
    run_arguments = ["run", "long.csv", "--method", "kmedoids", "--k", "3"]
    assert main(run_arguments) == 0 and "--over-time" in capsys.readouterr().out
    assert main([*run_arguments, "--by", "shape"]) == 1
    series_arguments = [
        "--over-time",
        "museum",
        "year",
        "--by",
        "shape",
        "--metric",
        "dtw",
        "--window",
        "1",
    ]
    assert main([*run_arguments, *series_arguments, "-o", "a.py", "-o", "a.clusterlab"]) == 0
    exec((tmp_path / "a.py").read_text(encoding="utf-8"), namespace := {})
    assert namespace["analysis"].prepared.config.window == 1
    assert namespace["analysis"].clusters.equals(cl.load("a.clusterlab").clusters)
    assert main(["assign", "a.clusterlab", "long.csv"]) == 0
