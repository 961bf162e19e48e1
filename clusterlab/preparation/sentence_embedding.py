"""Run a sentence embedding model: an ONNX transformer with mean pooling, or static token vectors.

A text's vector never depends on the other texts or on the thread count.
"""

import hashlib
import os
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from clusterlab.preparation.embedding_models import ModelFiles, has_onnx_runtime
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.cache import LRUCache
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.threads import map_row_chunks

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

type Vectors = NDArray[np.float32]
type _EmbedFunction = Callable[[Sequence[str]], Vectors]

MAX_TOKENS = 128
_MAX_CHARACTERS = 20 * MAX_TOKENS
_TRANSFORMER_CHUNK_SIZE, _STATIC_CHUNK_SIZE = 16, 2000
_transformer_vectors = LRUCache(40_000)
"""By model revision and text hash, so that a new filter or stop word embeds only what changed."""


def hash_texts(texts: Sequence[str]) -> IntArray:
    """Return a 64-bit hash of each text, equal on every platform."""
    encoded = (text.encode(errors="surrogatepass") for text in texts)
    digests = b"".join(hashlib.blake2b(content, digest_size=8).digest() for content in encoded)
    return np.frombuffer(digests, "<i8").astype(np.int64)


def embed_texts(files: ModelFiles, texts: Sequence[str]) -> Vectors:
    """Return a unit vector for each of `texts`, shape (texts, dimensions)."""
    embed_chunk, chunk_size = _load_model(files)
    chunks = map_row_chunks(lambda chunk: embed_chunk(texts[chunk]), len(texts), chunk_size)
    vectors = np.vstack(chunks)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return vectors


@lru_cache(2)
def _load_model(files: ModelFiles) -> tuple[_EmbedFunction, int]:
    """Return the function that embeds a chunk of texts, and the size of a chunk."""
    from tokenizers import Tokenizer

    is_transformer = files.weights_path.suffix == ".onnx"
    if is_transformer and not has_onnx_runtime():
        raise ClusterlabError(
            f"embedding_model “{files.name}” needs onnxruntime, which is not installed and has no "
            "build for Python 3.15. Use Python 3.14, or embedding_model=“default”."
        )
    try:
        tokenizer = Tokenizer.from_file(files.tokenizer_path).compile()
        if is_transformer:
            return _load_transformer(files, tokenizer), _TRANSFORMER_CHUNK_SIZE
        return _load_static_model(files, tokenizer), _STATIC_CHUNK_SIZE
    except Exception as error:  # The three libraries have no narrower base class in common.
        raise ClusterlabError(
            f"embedding_model “{files.name}” cannot be loaded: {error} Delete "
            f"“{files.tokenizer_path.parent}” and download it again, or use another model."
        ) from error


def _tokenize(tokenizer: CompiledTokenizer, text: str, add_special_tokens: bool) -> list[int]:
    from tokenizers import Truncation

    return tokenizer.encode(
        text[:_MAX_CHARACTERS],
        add_special_tokens=add_special_tokens,
        padding=None,
        truncation=Truncation(MAX_TOKENS),
    ).ids


def _load_transformer(files: ModelFiles, tokenizer: CompiledTokenizer) -> _EmbedFunction:
    # onnxruntime uploads usage events unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Texts run in parallel on the shared pool instead.
    session = onnxruntime.InferenceSession(files.weights_path, options, ["CPUExecutionProvider"])
    input_names = [node.name for node in session.get_inputs()]

    def embed_text(text: str) -> Vectors:
        # One text a run: a quantized model scales its activations by the range of the whole batch.
        ids = np.array([_tokenize(tokenizer, text, True)], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        output = session.run(None, {name: inputs[name] for name in input_names})[0][0]
        return np.atleast_2d(output).mean(axis=0, dtype=np.float32)

    def embed_chunk(texts: Sequence[str]) -> Vectors:
        return np.array(
            [
                _transformer_vectors.get_or_compute((files, key), partial(embed_text, text))
                for text, key in zip(texts, hash_texts(texts).tolist(), strict=True)
            ]
        )

    embed_text("text")  # Fails here, with the model's name, if it takes other inputs.
    return embed_chunk


def _load_static_model(files: ModelFiles, tokenizer: CompiledTokenizer) -> _EmbedFunction:
    from safetensors.numpy import load_file

    tensors = load_file(files.weights_path)
    if "embeddings" not in tensors:
        raise ValueError("its weights are neither ONNX nor Model2Vec.")
    token_vectors = tensors["embeddings"].astype(np.float32)
    if "mapping" in tensors:  # A quantized vocabulary shares vectors between tokens.
        token_vectors = token_vectors[tensors["mapping"]]
    if "weights" in tensors:
        token_vectors *= tensors["weights"][:, None]

    def embed_chunk(texts: Sequence[str]) -> Vectors:
        ids = [_tokenize(tokenizer, text, False) for text in texts]
        columns = np.fromiter(chain.from_iterable(ids), np.int64)
        starts = np.cumsum([0, *map(len, ids)])
        shape = len(texts), len(token_vectors)
        counts = csr_array((np.ones(len(columns), np.float32), columns, starts), shape)
        return np.asarray(counts @ token_vectors)

    return embed_chunk
