"""Cleaning, the number of themes, and their names, quotes and ratings. Texts are simulated."""

import io
from itertools import combinations
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl
from clusterlab.explanation.themes import describe_ranked_themes
from clusterlab.export.report import render_report
from clusterlab.export.slides import build_slides
from clusterlab.figures.cluster_plot import plot_clusters
from clusterlab.preparation.stop_words import get_function_words
from clusterlab.preparation.text_cleaning import CELL_SEPARATOR, TextCleaner, is_non_answer

TEMPLATES = (
    "I have a problem with {} today",
    "Please look into {} soon",
    "Why is {} so awkward",
    "Honestly {} annoys everyone",
    "We talked about {} yesterday",
    "Nobody explained {} properly",
)
SUBJECTS = ("the exchange rate", "my Echo battery life", "your opening hours")


@pytest.fixture
def complaints():
    texts = [template.format(subject) for subject in SUBJECTS for template in TEMPLATES]
    return pd.DataFrame({"comment": texts, "stars": np.repeat([4, 1, 4], 6) + np.arange(18) % 2})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@airline late again https://t.co/Ab1 see www.example.com/a", "late again see"),
        ("write to first.last+x@example.co.uk or bit.ly/abc now", "write to or now"),
        ("fish &amp; chips @ 5.50, and/or peas", "fish & chips @ 5.50, and/or peas"),
        (f"N/A{CELL_SEPARATOR}cold soup", "cold soup"),
        ("@airline https://example.com", ""),
    ],
)
def test_cleaner_drops_addresses_and_non_answers(text, expected):
    assert TextCleaner().clean_texts([text]) == [expected]


def test_non_answers_are_told_from_short_complaints():
    non_answers = "n/a|N.A.|No comment.|none|-|I don’t know|Nothing to add, thanks|Keine Angabe|无"
    non_answers += "|Nothing comes to mind|not at this time|No, nothing really|???"
    answers = "Nothing works|No refund|Not on time|None of the links work|Don't know my PIN|Good"
    assert [text for text in non_answers.split("|") if not is_non_answer(text)] == []
    assert [text for text in answers.split("|") if is_non_answer(text)] == []


def test_non_answers_are_left_out_and_counted(complaints):
    texts = [*complaints["comment"], "No comment", "nothing to say", "@shop https://example.com/1"]
    analysis = cl.analyze(pd.DataFrame({"comment": texts}), k=3)
    assert (analysis.clusters == 0).tolist() == [False] * 18 + [True] * 3
    assert "Left out as non-answers, such as “no comment” or a bare link: 3 rows." in (
        analysis.prepared.receipt
    )


@pytest.mark.parametrize(
    ("language", "words"),
    [("en", "bill interest call fire system"), ("de", "zeit jahr gut"), ("it", "casa lavoro ora")],
)
def test_stop_lists_keep_content_words(language, words):
    assert get_function_words((language,)).isdisjoint(words.split())


def test_complaints_about_a_bill_and_a_call_differ():
    endings = ("wrong", "a problem", "a surprise", "unfair", "odd", "late")
    texts = [f"To me the {word} was {ending}" for word in ("bill", "call") for ending in endings]
    analysis = cl.analyze(pd.DataFrame({"comment": texts}), k=2)
    assert analysis.clusters.tolist() in ([1] * 6 + [2] * 6, [2] * 6 + [1] * 6)
    assert set(analysis.names) == {"Bill", "Call"}


def test_names_are_phrases_and_quotes_are_whole_texts(complaints):
    analysis = cl.analyze(complaints, k=3)
    assert set(analysis.names) == {"Exchange rate", "Echo battery life", "Opening hours"}
    for card, name in zip(analysis.description.cards, analysis.names, strict=True):
        assert len(set(card.quotes)) == 3
        assert set(card.quotes) <= set(complaints["comment"][analysis.clusters == card.number])
        assert (card.bars[0].label.lower(), card.bars[0].value) == (f"“{name.lower()}”", 1)
        assert not any(quote in card.sentence + card.remark for quote in card.quotes)


def test_a_rare_word_never_names_a_cluster():
    texts = [
        f"the {subject} is {word}" for subject in ("waiter", "parcel") for word in ("slow", "late")
    ]
    frame = pd.DataFrame({"comment": [*texts * 15, *["the waiter is rude"] * 2]})
    analysis = cl.analyze(frame.assign(comment=frame["comment"] + ", as it was before"), k=2)
    assert "rude" not in " ".join(analysis.names).lower()


def test_extra_stop_words_strike_out_every_form(complaints):
    analysis = cl.analyze(complaints, k=3, extra_stop_words=["ECHO", "hour"])
    assert "Battery life" in analysis.names
    assert {"echo", "hours"}.isdisjoint(analysis.prepared.compute_word_weights()[1])
    assert TextCleaner(("快递", "c++")).clean_texts(["快递迟到", "C++ rocks"]) == ["迟到", "rocks"]
    with pytest.raises(cl.ClusterlabError, match="extra_stop_words cannot be"):
        cl.analyze(complaints, extra_stop_words=[3])


@pytest.mark.parametrize("topic_count", [2, 7, 25])
def test_number_of_themes_is_found(topic_count):
    rng = np.random.default_rng(topic_count)
    syllables = ["".join(letters) for letters in combinations("bcdfghjklmnpqrtvw", 3)]
    words = rng.choice(syllables, (topic_count, 8), replace=False)
    topics = np.arange(70 * topic_count) % topic_count
    texts = ["the " + " and the ".join(rng.choice(words[t], 5, replace=False)) for t in topics]
    analysis = cl.analyze(pd.DataFrame({"comment": texts}))
    assert (analysis.method, analysis.k) == ("smoothed", topic_count)
    assert adjusted_rand_score(topics, analysis.clusters) == 1


def test_rating_beside_the_text_ranks_the_themes(complaints):
    analysis = cl.analyze(complaints, k=3)
    outcome = analysis.description.outcome
    assert analysis.columns == ["comment"]
    assert outcome.values[outcome.ranked_clusters - 1].tolist() == [1.5, 4.5, 4.5]
    sentence = describe_ranked_themes(outcome, analysis.names)
    assert sentence.endswith("lowest in “Echo battery life” (1.5).")


def test_map_carries_the_escaped_names(complaints):
    analysis = cl.analyze(complaints, k=3).renamed({1: "<b>Mine"})
    labels = [label.text for label in plot_clusters(analysis).figure.layout.annotations]
    assert len(labels) == 3 and labels[0] == "1 &lt;b&gt;Mine"


@pytest.mark.parametrize("include_row_names", [False, True])
def test_slides_and_report_quote_only_with_row_names(complaints, include_row_names):
    analysis = cl.analyze(complaints, k=3)
    quote = analysis.description.cards[0].quotes[0]
    with ZipFile(io.BytesIO(build_slides(analysis, include_row_names))) as slides:
        assert (
            any(quote.encode() in slides.read(name) for name in slides.namelist())
            == include_row_names
        )
    assert (quote in render_report(analysis, include_row_names)) == include_row_names


def test_text_is_the_default_basis_despite_repeats(complaints):
    frame = pd.concat([complaints] * 12).assign(colour=["black", "white", "grey"] * 72)
    frame["comment"] += [f" on visit {index % 108}" for index in range(216)]
    table = cl.read_table(frame.assign(verified=["yes", "no"] * 108).to_csv(index=False).encode())
    assert table.names("cluster") == ("comment",)
