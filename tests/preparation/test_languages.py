"""Text in other languages. The sentences were written for these tests."""

# ruff: noqa: E501

import io
from itertools import product

import pandas as pd
import pytest
import stopwordsiso
from sklearn.feature_extraction.text import CountVectorizer

import clusterlab as cl
from clusterlab.preparation.languages import Tokenizer, detect_languages
from clusterlab.preparation.stop_words import get_function_words

# Openings, then sentences on a delivery, then sentences on a meal.
SENTENCE_PARTS = {
    "en": ("I think that |But it is so: |And again ", "the parcel came late|the late parcels were lost|a courier lost my parcel", "the soup was salty|these salty soups are cold|my soup was cold"),
    "de": ("Ich finde, |Aber es ist so: |Und wieder ", "das Paket kam verspätet|die Pakete sind verspätet und verloren|der Bote hat mein Paket verloren", "die Suppe war salzig|diese Suppen sind salzig und kalt|meine Suppe war kalt"),
    "fr": ("Je pense que |Mais c'est ainsi : |Et encore ", "le colis est en retard|les colis en retard sont perdus|l'employé a perdu mon colis", "la soupe était salée|ces soupes salées sont froides|ma soupe était froide"),
    "ru": ("Я думаю, что |Но это так: |И опять ", "посылка опоздала у них|посылки опоздали и потерялись|моя посылка потерялась", "суп был солёный|эти супы солёные и холодные|мой суп был холодный"),
    "zh": ("我的|但是这个|而且他们的", "快递迟到了。|快递迟到而且丢失了。|快递也丢失了。", "米饭的味道很奇怪。|米饭是冰冷的，味道奇怪。|米饭也是冰冷的。"),
    "ja": ("私の|しかしこの|そしてその", "荷物の配達が遅延しました。|荷物は遅延して紛失です。|荷物を紛失しました。", "料理の塩味が最悪でした。|料理は塩味で低温です。|料理が低温でした。"),
    "th": ("แต่ว่า|และก็|เพราะว่า", "พัสดุของเราล่าช้ามาก|พัสดุล่าช้าและสูญหาย|พัสดุนี้สูญหายไปแล้ว", "อาหารของเราเค็มมาก|อาหารเค็มและเย็น|อาหารนี้เย็นไปแล้ว"),
    "ko": ("그리고 우리 |하지만 이 |그러나 저 ", "택배가 지연되었어요|택배는 지연되고 분실됐어요|택배를 분실했어요", "음식이 싱거웠어요|음식은 싱거운데 차가워요|음식도 차가웠어요"),
}  # fmt: skip


def make_comments(language: str) -> list[str]:
    openings, *topics = (part.split("|") for part in SENTENCE_PARTS[language])
    return ["".join(pair) for topic in topics for pair in product(openings, topic)]


def make_review_table(texts: list[str]) -> cl.Table:
    frame = pd.DataFrame({"stars": [1 + index % 5 for index in range(len(texts))], "review": texts})
    return cl.read_table(frame.to_csv(index=False).encode())


@pytest.mark.parametrize("language", SENTENCE_PARTS)
def test_topics_are_clustered_named_and_saved(language):
    analysis = cl.analyze(make_review_table(make_comments(language)), "kmeans", 2)
    assert analysis.columns == ["review"]
    assert analysis.table.names("describe") == ("stars",)
    assert analysis.prepared.transform.encoding.tfidf.languages == (language,)
    first, second = analysis.clusters.iloc[[0, -1]]
    assert analysis.clusters.tolist() == [first] * 9 + [second] * 9
    name_words = {word for name in analysis.names for word in name.split(", ")}
    assert not name_words & stopwordsiso.stopwords(language)
    analysis.save(file := io.BytesIO())
    new_row = {"review": SENTENCE_PARTS[language][2].split("|")[1]}
    assert cl.load(file.getvalue()).assign(new_row)["cluster"].tolist() == [second]


def test_stemmed_term_uses_its_most_frequent_form():
    analysis = cl.analyze(make_review_table(make_comments("de")), "kmeans", 2)
    words = analysis.prepared.compute_word_weights()[1]
    assert {"paket", "suppe"} <= set(words)
    assert not {"pakete", "suppen"} & set(words)


def test_english_without_stems_has_the_vocabulary_of_scikit_learn():
    texts = [*make_comments("en"), "Don't e-mail 3x, o_k?", "Don't e-mail x3 o_k"]
    analysis = cl.analyze(make_review_table(texts), "kmeans", 2, language="en", stem=False)
    counter = CountVectorizer(
        token_pattern=r"\b[^\W\d_]\w+\b", stop_words=[*get_function_words(("en",))], min_df=2
    )
    assert analysis.prepared.compute_word_weights()[1] == tuple(
        counter.fit(texts).get_feature_names_out()
    )


def test_tokenizer_splits_on_whitespace_and_punctuation():
    texts = ["", " Suppe,Suppe\tkalt\r\nund 12 ", "…", "😀kalt\u00a0Paket"]
    counts, words = Tokenizer(("de",), True, ["und"]).count_words(texts)
    assert words == ["suppe", "kalt", "paket"]
    assert counts.toarray().tolist() == [[0, 0, 0], [2, 1, 0], [0, 0, 0], [0, 1, 1]]
    assert Tokenizer(("de",), True, []).count_words([""])[0].shape == (1, 0)


def test_language_detection_handles_mixed_languages_and_keywords():
    assert set(detect_languages(make_comments("de") + make_comments("fr"))) == {"de", "fr"}
    assert detect_languages(["late parcel", "cold soup", "die cast toy"]) == ("en",)


def test_chinese_names_are_not_text():
    names = [a + b for a, b in product("王李张刘陈", ["小明", "建国", "秀英", "伟"])]
    table = cl.read_table(pd.DataFrame({"who": names, "x": range(20)}).to_csv().encode())
    assert table.column("who").kind == "id"


def test_unknown_language_is_rejected():
    with pytest.raises(cl.ClusterlabError, match="Use auto or one of"):
        cl.analyze(make_review_table(make_comments("en")), language="Klingon")


def test_the_prepare_page_sets_the_language(open_app, get_app_workspace):
    app = open_app("prepare", make_review_table(make_comments("de")))
    next(widget for widget in app.selectbox if widget.label == "Language of the text").select(
        "de"
    ).run()
    assert not app.exception and get_app_workspace(app).config.language == "de"
