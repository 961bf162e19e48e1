"""Sentence embeddings: the real models, downloads, saved analyses and bad models."""

import io
import os
import shutil

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl
from clusterlab import cli
from clusterlab.preparation import embedding_models, sentence_embedding
from clusterlab.preparation.embedding_models import STATIC_MODEL, TRANSFORMER_MODEL
from clusterlab.runtime import progress

requires_onnx = pytest.mark.skipif(
    not embedding_models.has_onnx_runtime(), reason="onnxruntime has no build for this Python"
)


def analyze_comments(comments, **keywords):
    return cl.analyze(comments, columns=["comment"], **keywords)


def get_encoder(analysis):
    return analysis.prepared.transform.encoding.sentence_encoder


def serialize(analysis):
    analysis.save(file := io.BytesIO())
    return file.getvalue()


@requires_onnx
def test_default_model_groups_paraphrases_that_word_counts_cannot(comments, default_models):
    analysis = analyze_comments(comments, k=3, embedding_model="default")
    assert adjusted_rand_score(comments["topic"], analysis.clusters) == 1
    assert adjusted_rand_score(comments["topic"], analyze_comments(comments, k=3).clusters) < 0.5
    encoder = get_encoder(analysis)
    assert (encoder.model, encoder.revision) == TRANSFORMER_MODEL[:2]
    new_rows = {"comment": ["The postman left my box in the rain", "Awful pizza", "no comment"]}
    placed = cl.load(serialize(analysis)).assign(new_rows)["cluster"].tolist()
    assert placed == [*analysis.clusters.iloc[[0, -1]], 0]
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


@requires_onnx
def test_vector_does_not_depend_on_other_texts(comments, default_models, monkeypatch):
    files, texts = embedding_models.locate_model(TRANSFORMER_MODEL.name), [*comments["comment"]]
    together = sentence_embedding.embed_texts(files, texts[:20])
    monkeypatch.setattr(sentence_embedding, "_transformer_vectors", sentence_embedding.LRUCache(1))
    np.testing.assert_array_equal(sentence_embedding.embed_texts(files, texts[7:8])[0], together[7])


@pytest.mark.parametrize("cause", ["over 10 different texts", "onnxruntime is not installed"])
def test_static_model_is_the_stated_fallback(comments, default_models, monkeypatch, cause):
    if "texts" in cause:
        monkeypatch.setattr(embedding_models, "MAX_TRANSFORMER_TEXTS", 10)
    else:
        monkeypatch.setattr(embedding_models, "has_onnx_runtime", lambda: False)
    analysis = analyze_comments(comments, k=3, embedding_model="default")
    assert get_encoder(analysis).model == STATIC_MODEL.name
    assert cause in " ".join(analysis.prepared.receipt)
    assert adjusted_rand_score(comments["topic"], analysis.clusters) > 0.6


def test_stated_sizes_are_those_of_the_files(default_models):
    for model in {STATIC_MODEL, embedding_models.select_default_model(0)}:
        files = embedding_models.locate_model(model.name)
        assert sum(path.stat().st_size for path in files[2:]) == model.size_bytes


def test_nothing_is_downloaded_without_the_keyword(comments, download_requests):
    assert get_encoder(analyze_comments(comments)) is None
    assert download_requests == []


def test_default_falls_back_to_word_counts_offline(comments, download_requests):
    analysis = analyze_comments(comments, embedding_model="default")
    assert len(download_requests) == 1
    assert analysis.clusters.equals(analyze_comments(comments).clusters)
    assert "word counts were used" in " ".join(analysis.prepared.receipt)


def test_default_uses_word_counts_for_other_languages(comments, download_requests):
    analysis = analyze_comments(comments, embedding_model="default", language="de")
    assert get_encoder(analysis) is None and download_requests == []


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("someone/model", "could not be downloaded"),
        ("/no/such/directory", "neither a directory"),
        (True, "embedding_model cannot be True"),
        (" ", "embedding_model cannot be"),
    ],
)
def test_unusable_model_name_raises(comments, download_requests, model, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        analyze_comments(comments, embedding_model=model)


def test_damaged_model_directory_raises(comments, model_directory):
    (model_directory / "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(cl.ClusterlabError, match="cannot be loaded"):
        analyze_comments(comments, embedding_model=model_directory)
    (model_directory / "tokenizer.json").unlink()
    with pytest.raises(cl.ClusterlabError, match="holds no embedding model"):
        analyze_comments(comments, embedding_model=model_directory)


def test_result_is_independent_of_row_order(comments, model_directory):
    first, second = (
        analyze_comments(frame, embedding_model=model_directory)
        for frame in (comments, comments.sample(frac=1, random_state=0))
    )
    np.testing.assert_array_equal(first.prepared.matrix, second.prepared.matrix)
    assert first.clusters.equals(second.clusters.sort_index()) and first.names == second.names


def test_saved_analysis_opens_whole_without_its_model(comments, model_directory):
    analysis = analyze_comments(comments, embedding_model=model_directory)
    assert adjusted_rand_score(comments["topic"], analysis.clusters) == 1
    content = serialize(analysis)
    shutil.rmtree(model_directory)
    loaded = cl.load(content)
    np.testing.assert_array_equal(loaded.prepared.matrix, analysis.prepared.matrix)
    assert loaded.description.cards == analysis.description.cards
    assert loaded.merged(1, 2).k == 2
    assert loaded.assign(comments)["cluster"].tolist() == analysis.clusters.tolist()
    with pytest.raises(cl.ClusterlabError, match="neither a directory"):
        loaded.assign({"comment": ["a new text"]})


def test_new_rows_refuse_a_changed_model(comments, model_directory):
    analysis = analyze_comments(comments, embedding_model=model_directory)
    with (model_directory / "model.safetensors").open("ab") as file:
        file.write(b" ")
    with pytest.raises(cl.ClusterlabError, match="has changed"):
        analysis.assign({"comment": ["a new text"]})


def test_new_rows_never_start_a_download(comments, default_models, download_requests, monkeypatch):
    analysis = analyze_comments(comments, embedding_model=STATIC_MODEL.name)
    monkeypatch.setenv("CLUSTERLAB_MODEL_DIR", "no such directory")
    with pytest.raises(cl.ClusterlabError, match=f"--revision {STATIC_MODEL.revision}"):
        analysis.assign({"comment": ["a new text"]})
    assert download_requests == []


def test_download_reports_progress_and_the_cache_works_without_links(monkeypatch, tmp_path):
    monkeypatch.setenv("CLUSTERLAB_MODEL_DIR", str(tmp_path / "cache"))
    fractions = []
    with progress.use_listener(lambda text, fraction: fractions.append(fraction)):
        cl.download_embedding_model(STATIC_MODEL.name)
    assert any(0 < fraction < 1 for fraction in fractions)
    (snapshots,) = (tmp_path / "cache").glob("*/snapshots")  # The Windows zip holds only these.
    shutil.copytree(snapshots, tmp_path / "zip" / snapshots.parent.name / "snapshots")
    monkeypatch.setenv("CLUSTERLAB_MODEL_DIR", str(tmp_path / "zip"))
    assert STATIC_MODEL not in embedding_models.list_missing_models()


def test_command_takes_a_model_and_stop_words(comments, model_directory, tmp_path):
    comments.to_csv(source := tmp_path / "comments.csv", index=False)
    arguments = ["run", source, "--columns", "comment", "--embedding-model", model_directory]
    arguments += ["--extra-stop-words", "Sadly", "-o", saved := tmp_path / "work.clusterlab"]
    assert cli.main(list(map(str, arguments))) == 0
    assert get_encoder(cl.load(saved)).cleaner.extra_stop_words == ("sadly",)


def test_text_options_do_not_change_a_numeric_analysis(download_requests):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(120, 6))
    points[:60, :2] += 9
    plain = cl.analyze(points)
    with_options = cl.analyze(points, embedding_model="default", extra_stop_words=["echo"])
    assert with_options.choice.reason == plain.choice.reason and download_requests == []
