"""Fixtures for text: simulated comments, a tiny static model, and the real default models."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

import clusterlab as cl

# Few comments on one topic share a content word, so only a model can group them.
TOPICS = {
    "delivery": "my parcel arrived late|the courier lost the package|shipping took three weeks"
    "|delivery was delayed again|the shipment never came|my parcel is stuck in transit",
    "billing": "I was charged twice|the invoice amount is wrong|there is an extra fee on my bill"
    "|you overbilled my credit card|the payment was taken two times|I was overcharged",
    "food": "the soup was too salty|my pasta tasted bland|the steak was overcooked"
    "|dessert was stale|the salad had no flavour|my meal was inedible",
}
ENDINGS = ("", ".", "!", ", sadly", " this time")


@pytest.fixture
def comments():
    """Simulated comments, with their "topic" and a "rating" that is low for billing."""
    rows = [
        (topic, sentence + ending, (1 if topic == "billing" else 4) + index % 2)
        for topic, sentences in TOPICS.items()
        for index, (sentence, ending) in enumerate(product(sentences.split("|"), ENDINGS))
    ]
    return pd.DataFrame(rows, columns=["topic", "comment", "rating"])


@pytest.fixture
def model_directory(tmp_path):
    """A Model2Vec directory in which the words that only one topic uses point the same way."""
    words_by_topic = [set(text.lower().replace("|", " ").split()) for text in TOPICS.values()]
    words = ["[UNK]", *sorted(set().union(*words_by_topic))]
    is_used = np.array([[word in topic for topic in words_by_topic] for word in words])
    vectors = np.pad(is_used * (is_used.sum(axis=1, keepdims=True) == 1), ((0, 0), (0, 5)))
    vectors = vectors + np.random.default_rng(0).normal(0, 0.05, vectors.shape)
    vocabulary = {word: index for index, word in enumerate(words)}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    (directory := tmp_path / "model").mkdir()
    tokenizer.save(directory / "tokenizer.json")
    save_file({"embeddings": vectors.astype(np.float32)}, directory / "model.safetensors")
    return directory


@pytest.fixture
def default_models(monkeypatch):
    """Use Hugging Face's own cache, and download the default models into it if necessary."""
    monkeypatch.delenv("CLUSTERLAB_MODEL_DIR")
    cl.download_embedding_model()


@pytest.fixture
def download_requests(monkeypatch):
    """Replace Hugging Face with a mock that is offline. Return the names requested from it."""
    names = []

    def fail_request(name, *args, **keywords):
        names.append(name)
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail_request)
    monkeypatch.setattr("huggingface_hub.model_info", fail_request)
    return names
