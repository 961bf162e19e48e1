import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.tables import Role, has_genes_in_rows, transpose

DATA_DIRECTORY = Path(__file__).parents[1] / "data"
TISSUES = ["lung", "skin", "gut"] * 2


def make_gene_file(preamble="", annotation_lines="", id_header="name"):
    values = np.random.default_rng(0).normal(size=(40, 6)).round(3)
    body = pd.DataFrame(values, [f"x{index}y" for index in range(40)]).to_csv(header=False)
    return f"{preamble}{id_header},A,B,C,D,E,F\n{annotation_lines}{body}".encode()


def test_transpose_turns_annotation_rows_into_descriptive_columns():
    transposed = transpose(cl.read_table(DATA_DIRECTORY / "misread/annotated.gct"))
    assert transposed.frame["cell_line"].tolist() == ["LA", "LB"] * 3
    assert transposed.numbers("dose").tolist() == [1, 1, 5, 5, 10, 10]
    assert {"cell_line", "compound", "dose"} <= set(transposed.names(Role.DESCRIBE))
    assert (
        transposed.column("plate").role == Role.IGNORE and len(transposed.names(Role.CLUSTER)) == 30
    )


def test_geo_characteristics_are_named_by_prefix():
    line = "!Sample_characteristics_ch1," + ",".join(f"tissue: {tissue}" for tissue in TISSUES)
    table = cl.read_table(
        make_gene_file(f"!Series_title,x\n!Series_type,y\n{line}\n", id_header="ID_REF")
    )
    assert transpose(table).frame["tissue"].tolist() == TISSUES


def test_saved_analysis_preserves_annotations_for_transpose():
    table = cl.read_table(make_gene_file(annotation_lines=f"tissue,{','.join(TISSUES)}\n"))
    cl.analyze(table, "kmeans", 2).save(file := io.BytesIO())
    table = cl.load(file.getvalue()).table
    assert has_genes_in_rows(table)
    transposed = transpose(table.with_roles({"B": "ignore"}))
    assert transposed.frame["tissue"].tolist() == ["lung", "gut", "lung", "skin", "gut"]
    analysis = cl.analyze(transposed, "agglomerative", 2)
    analysis.save(file := io.BytesIO())
    assert "tissue" in cl.heatmap(cl.load(file.getvalue())).numbers
    assert not has_genes_in_rows(transposed)


@pytest.mark.parametrize("name", ["annotated.gct", "series_matrix.txt", "expression.soft"])
def test_gene_files_are_detected(name):
    assert has_genes_in_rows(cl.read_table(DATA_DIRECTORY / "misread" / name))


def test_other_measurements_are_not_detected_as_genes():
    file_with_units = make_gene_file(annotation_lines="unit,mg,mg,mg,kg,kg,kg\n")
    for source in (
        make_gene_file(),
        make_gene_file(id_header="general id"),
        file_with_units,
        DATA_DIRECTORY / "messy/qualtrics.csv",
    ):
        assert not has_genes_in_rows(cl.read_table(source))


def test_data_page_offers_transpose(open_app, get_app_workspace):
    app = open_app("data", cl.read_table(DATA_DIRECTORY / "misread/annotated.gct"))
    next(button for button in app.button if button.label == "samples").click().run()
    assert not app.exception and len(get_app_workspace(app).table) == 6
