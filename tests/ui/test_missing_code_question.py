"""The Data page's question about a doubtful missing-value code."""

import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize(
    ("answer", "price_count"), [("Yes, it is a gap", 90), ("No, it is a real value", 120)]
)
def test_answer_sets_missing_codes_and_removes_question(
    answer, price_count, open_app, get_app_workspace
):
    frame = pd.DataFrame({"price": [*range(150, 420, 3), *[999] * 30], "x": np.sin(range(120))})
    app = open_app("data")
    app.file_uploader[0].set_value(("a.csv", frame.to_csv(index=False).encode(), "text/csv")).run()
    assert get_app_workspace(app).table.frame["price"].count() == 120
    next(button for button in app.button if button.label == answer).click().run()
    assert get_app_workspace(app).table.frame["price"].count() == price_count
    assert not app.exception and answer not in [button.label for button in app.button]
