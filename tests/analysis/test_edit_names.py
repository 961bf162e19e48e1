"""An edit renames only the clusters that it changes."""

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl


def get_names_by_rows(analysis):
    return {
        tuple(np.flatnonzero(analysis.clusters == number)): name
        for number, name in enumerate(analysis.names, 1)
    }


@pytest.mark.parametrize("columns", [["age", "spend", "visits"], ["latitude", "longitude"]])
@pytest.mark.parametrize("seed", range(3))
def test_unchanged_clusters_keep_their_suggested_names(columns, seed, tmp_path):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform(40, 50, (200, len(columns))), columns=columns)
    history = [cl.analyze(frame, "kmedoids", k=4)]
    for step in range(5):
        before = history[-1]
        first, second = map(int, rng.choice(before.k, 2, replace=False) + 1)
        history.append(after := before.merged(first, second) if step == 3 else before.split(first))
        old_names, new_names = get_names_by_rows(before), get_names_by_rows(after)
        unchanged = old_names.keys() & new_names.keys()
        assert len(unchanged) == before.k - (2 if step == 3 else 1)
        assert [new_names[rows] for rows in unchanged] == [old_names[rows] for rows in unchanged]
        assert len(set(after.names)) == after.k
    after.save(path := tmp_path / "edited.clusterlab")
    assert cl.load(path).with_first_edits(2).names == history[2].names
