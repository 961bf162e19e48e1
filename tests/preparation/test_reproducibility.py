import numpy as np

from clusterlab.examples import EXAMPLES
from clusterlab.preparation import PreprocessingConfig, prepare_table, restore_prepared
from clusterlab.tables import as_table


def test_mixed_table_gives_equal_points_when_shuffled_restored_or_transformed():
    frame = EXAMPLES["penguins"].load().frame.copy()
    frame.iloc[::7, 2] = np.nan
    table, config = as_table(frame), PreprocessingConfig.from_keywords(columns=list(frame)[:7])
    original = prepare_table(table, config)
    shuffled = prepare_table(as_table(frame.sample(frac=1, random_state=0)), config)
    assert np.array_equal(shuffled.matrix, original.matrix)
    restored = restore_prepared(table, config, original.transform, original.rows)
    assert np.array_equal(restored.matrix, original.matrix)
    for metric in original.metrics:
        transformed_points = original.transform_new_rows(table, metric)[0].points[original.rows]
        np.testing.assert_array_equal(transformed_points, original.get_space(metric).points)
