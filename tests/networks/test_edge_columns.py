import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.networks import read_network
from clusterlab.runtime.paths import DATASETS
from clusterlab.tables import EdgeColumns

EDGES = pd.read_csv(DATASETS / "les_miserables_edges.csv").set_axis(["u", "v", "ties"], axis=1)
CALLS = b"caller,callee,minutes,cost\na,b,4,1\nb,c,2,7\nc,a,9,3\nc,d,1,2\n"


@pytest.mark.parametrize("index_label", [None, "Unnamed: 0", "No.", "row"])
@pytest.mark.parametrize("has_integer_names", [False, True])
def test_row_numbers_of_sorted_and_filtered_list_are_not_members(index_label, has_integer_names):
    edges = EDGES.sort_values("ties").iloc[1:]
    if has_integer_names:
        codes = pd.factorize(edges[["u", "v"]].to_numpy().ravel())[0].reshape(-1, 2)
        edges = edges.assign(u=codes[:, 0], v=codes[:, 1])
    network = read_network(edges.to_csv(index_label=index_label).encode())
    assert network.columns == EdgeColumns("u", "v", "ties")
    assert len(network.nodes) == len({*edges["u"], *edges["v"]})


@pytest.mark.parametrize("order", [["No.", "source", "target"], ["source", "target", "No."]])
def test_numbering_with_gap_is_not_weight(order):
    edges = EDGES.rename(columns={"u": "source", "v": "target"})
    edges["No."] = np.delete(np.arange(1, len(edges) + 2), 7)
    assert not read_network(edges[order].to_csv(index=False).encode()).is_weighted


@pytest.mark.parametrize("last_name", ["Count", "Max", "Mean", "Total"])
@pytest.mark.parametrize("has_totals", [False, True])
def test_matrix_keeps_member_named_like_statistic(last_name, has_totals):
    names = ["Ann", "Bo", "Cy", "Di", "Ed", last_name]
    values = np.array([[0, 1, 1, 0, 0], [1, 0, 1, 0, 0], [1, 1, 0, 1, 0], [0, 0, 1, 0, 1]])
    values = np.pad(np.vstack([values, [0, 0, 0, 1, 0]]), (0, 1))
    values[-1, :-1] = values[:-1, -1] = [5, 5, 5, 1, 1] if last_name == "Count" else 1
    matrix = pd.DataFrame(values, names, names)
    if has_totals:
        matrix["Sum"] = matrix.sum(axis=1)
        matrix.loc["Sum"] = matrix.sum()
    network = read_network(matrix.to_csv().encode())
    assert network.nodes.tolist() == names
    assert (network.adjacency.toarray() == values).all()


def test_columns_select_endpoints_and_weight():
    network = cl.analyze_network(CALLS, 2, columns=["callee", "caller", "cost"]).network
    assert network.adjacency[1, 2] == 7
    assert not read_network(network, columns=["caller", "callee"]).is_weighted


@pytest.mark.parametrize(
    ("columns", "expected_message"),
    [
        (["caller"], "two ends"),
        (["caller", "caller"], "chosen twice"),
        (["caller", "calee"], "Did you mean “callee”"),
    ],
)
def test_invalid_columns_are_rejected(columns, expected_message):
    with pytest.raises(cl.ClusterlabError, match=expected_message):
        cl.analyze_network(CALLS, columns=columns)


def test_page_changes_columns(open_app):
    app = open_app("networks")
    app.file_uploader[0].upload("calls.csv", CALLS).run()
    assert app.selectbox(key="network_columns_2").value == "minutes"
    app.selectbox(key="network_columns_2").set_value("cost").run()
    app.selectbox(key="network_columns_0").set_value("callee").run()
    captions = " ".join(caption.value for caption in app.caption)
    assert "“callee” and “caller”, and “cost”" in captions.replace("\\", "")


def test_page_opens_table_with_unknown_endpoints(open_app):
    app = open_app("networks")
    app.file_uploader[0].upload("clubs.csv", b"person,club\nAnn,Go\nBo,Go\nBo,Art\nCy,Art\n").run()
    next(button for button in app.button if button.label == "Choose the two ends").click().run()
    assert "5 members, 4 links" in " ".join(text.value for text in app.markdown)
