import pandas as pd

import clusterlab as cl


def analyze_with_noise_and_excluded_row():
    frame = pd.DataFrame({"x": [5.2, 0.1, None, 5.1, 0.2, 30.5, 5.3]})
    return cl.analyze(frame, "dbscan", eps=1, min_samples=2, scaling="none")


def test_partition_distinguishes_noise_from_excluded_rows():
    partition = analyze_with_noise_and_excluded_row().partition
    assert partition.labels.tolist() == [2, 2, 1, 1, 1, 0]
    assert partition.get_table_labels().tolist() == [1, 2, 0, 1, 2, 0, 1]
    assert partition.get_table_labels(excluded_label=-1).tolist() == [1, 2, -1, 1, 2, 0, 1]
    assert partition.get_prepared_indices().tolist() == [3, 0, -1, 2, 1, 5, 4]
    assert partition.get_members(0).tolist() == [5]


def test_edit_replaces_the_partition_and_keeps_the_fit():
    analysis = analyze_with_noise_and_excluded_row()
    merged = analysis.merged(1, 2)
    assert merged.fit is analysis.fit
    assert merged.partition.labels.tolist() == [1, 1, 1, 1, 1, 0]
    assert (merged.k, merged.unedited_k) == (1, 2)
