"""Locate and download sentence embedding models. No text is ever part of a request."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from clusterlab.runtime import progress
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.paths import expand_home_directory

DEFAULT_MODEL_KEYWORD = "default"
MAX_TRANSFORMER_TEXTS = 20_000
"""Above this many distinct texts, the default is the static model."""
TOKENIZER_FILE = "tokenizer.json"
_MAX_TIMEOUT_SECONDS = 2**31 // 1000
"""`HF_HUB_ETAG_TIMEOUT` may be set to any size, but a longer timeout overflows `poll`."""
_STATIC_WEIGHTS_FILE = "model.safetensors"
_WEIGHTS_FILES = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
    _STATIC_WEIGHTS_FILE,
)
"""In order of preference."""
_MODEL_REQUIREMENTS = (
    f"It needs {TOKENIZER_FILE}, and either an ONNX file (onnx/model.onnx) or Model2Vec weights."
)
_can_download: ContextVar[bool] = ContextVar("can_download", default=False)


class PinnedModel(NamedTuple):
    name: str
    revision: str
    weights_file: str
    size_bytes: int


TRANSFORMER_MODEL = PinnedModel(
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    "onnx/model_quantized.onnx",
    23_684_031,
)
STATIC_MODEL = PinnedModel(
    "minishlab/potion-base-8M",
    "bf8b056651a2c21b8d2565580b8569da283cab23",
    _STATIC_WEIGHTS_FILE,
    30_920_426,
)
_PINNED_MODELS = {model.name: model for model in (TRANSFORMER_MODEL, STATIC_MODEL)}


class ModelFiles(NamedTuple):
    name: str
    """A Hugging Face repository, or an absolute directory."""
    revision: str
    """The repository's commit, or for a directory the SHA-256 of the weights."""
    tokenizer_path: Path
    weights_path: Path


class ModelUnavailableError(ClusterlabError):
    """The model is not on this machine, and could not or may not be downloaded."""


@contextmanager
def allow_downloads() -> Iterator[None]:
    """Let `locate_model` download within the block. Otherwise it makes no request."""
    token = _can_download.set(True)
    try:
        yield
    finally:
        _can_download.reset(token)


def has_onnx_runtime() -> bool:
    """Return whether onnxruntime is installed. It has no build for Python 3.15."""
    return find_spec("onnxruntime") is not None


def select_default_model(text_count: int) -> PinnedModel:
    is_affordable = text_count <= MAX_TRANSFORMER_TEXTS
    return TRANSFORMER_MODEL if is_affordable and has_onnx_runtime() else STATIC_MODEL


def list_missing_models() -> list[PinnedModel]:
    """Return the default models that this Python can run and that are not downloaded yet."""
    models = dict.fromkeys([select_default_model(0), STATIC_MODEL])
    return [model for model in models if _find_cached_model(model.name, model.revision) is None]


def download_embedding_model(name: str = "default", revision: str | None = None) -> None:
    """Download a sentence embedding model from Hugging Face, unless it is on this machine.

    Parameters
    ----------
    name : str, default="default"
        A repository, or "default" for the models that `embedding_model="default"` uses.
    revision : str, optional
        The commit that a saved analysis recorded. By default, the tested or the latest one.

    Raises
    ------
    ClusterlabError
        If the download fails, or the repository holds no usable model.

    Examples
    --------
    >>> download_embedding_model()  # doctest: +SKIP
    """
    is_default = name == DEFAULT_MODEL_KEYWORD
    with allow_downloads():
        for model_name in [model.name for model in list_missing_models()] if is_default else [name]:
            locate_model(model_name, None if is_default else revision)


def locate_model(name: str, revision: str | None = None) -> ModelFiles:
    """Return the files of the directory or repository `name`, at `revision` if that is given."""
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id

    if (directory := Path(expand_home_directory(name))).is_dir():
        return _read_model_directory(directory.resolve(), revision)
    try:
        validate_repo_id(name)
    except HFValidationError:
        raise ModelUnavailableError(
            f"embedding_model {name!r} is neither a directory nor a Hugging Face name. "
            f"Use “default”, or a name such as “{TRANSFORMER_MODEL.name}”."
        ) from None
    if revision is None and name in _PINNED_MODELS:
        revision = _PINNED_MODELS[name].revision
    if (files := _find_cached_model(name, revision)) is not None:
        return files
    if not _can_download.get():
        revision_option = f" --revision {revision}" if revision else ""
        raise ModelUnavailableError(
            f"The language model “{name}” is not on this computer. Download it with: "
            f"clusterlab download-model {name}{revision_option}"
        )
    return _download_model(name, revision)


def _get_cache_directory() -> str | None:
    """Return the directory of downloaded models. None is Hugging Face's own cache."""
    return os.environ.get("CLUSTERLAB_MODEL_DIR") or None


def _read_model_directory(directory: Path, revision: str | None) -> ModelFiles:
    weights_path = next((directory / n for n in _WEIGHTS_FILES if (directory / n).is_file()), None)
    if weights_path is None or not (directory / TOKENIZER_FILE).is_file():
        raise ClusterlabError(f"“{directory}” holds no embedding model. {_MODEL_REQUIREMENTS}")
    with weights_path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if revision not in (None, digest):
        raise ClusterlabError(
            f"The model in “{directory}” has changed since the analysis was made. "
            "Restore it, or analyse the table again."
        )
    return ModelFiles(str(directory), digest, directory / TOKENIZER_FILE, weights_path)


def _find_cached_model(name: str, revision: str | None) -> ModelFiles | None:
    from huggingface_hub import try_to_load_from_cache

    def find_file(filename: str) -> Path | None:
        path = try_to_load_from_cache(name, filename, _get_cache_directory(), revision)
        return Path(path) if isinstance(path, str) else None

    filenames = [_PINNED_MODELS[name].weights_file] if name in _PINNED_MODELS else _WEIGHTS_FILES
    tokenizer_path = find_file(TOKENIZER_FILE)
    weights_path = next(filter(None, map(find_file, filenames)), None)
    if tokenizer_path is None or weights_path is None:
        return None
    return ModelFiles(name, tokenizer_path.parent.name, tokenizer_path, weights_path)


def _download_model(name: str, revision: str | None) -> ModelFiles:
    from httpx2 import HTTPError
    from huggingface_hub import constants, hf_hub_download, model_info
    from tqdm import tqdm

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_SECONDS)

    class DownloadProgress(tqdm):
        """Sends the fraction of bytes received to `progress`, and prints nothing."""

        def __init__(self, *args: Any, **keywords: Any) -> None:
            self.received_bytes = keywords.get("initial") or 0
            super().__init__(total=keywords.get("total"), disable=True)

        def update(self, n: float | None = 1) -> None:
            self.received_bytes += n or 0
            progress.report_progress(self.received_bytes / self.total if self.total else None)

    def download_file(filename: str) -> Path:
        with progress.track_stage(f"Downloading the language model {name}"):
            return Path(
                hf_hub_download(
                    name,
                    filename,
                    revision=revision,
                    cache_dir=_get_cache_directory(),
                    tqdm_class=DownloadProgress,
                )
            )

    def select_weights_file() -> str:
        if name in _PINNED_MODELS:
            return _PINNED_MODELS[name].weights_file
        listed = {file.rfilename for file in model_info(name, revision=revision).siblings or ()}
        filename = next((filename for filename in _WEIGHTS_FILES if filename in listed), None)
        if filename == _STATIC_WEIGHTS_FILE:  # PyTorch weights have this name too.
            config = json.loads(download_file("config.json").read_bytes())
            filename = filename if config.get("model_type") == "model2vec" else None
        if filename is None:
            raise ClusterlabError(f"embedding_model “{name}” cannot be run. {_MODEL_REQUIREMENTS}")
        return filename

    try:
        weights_path = download_file(select_weights_file())
        tokenizer_path = download_file(TOKENIZER_FILE)
    except (OSError, HTTPError) as error:
        raise ModelUnavailableError(
            f"The language model “{name}” could not be downloaded ({type(error).__name__}). "
            "Check its name and the internet connection, or give a model's directory."
        ) from error
    return ModelFiles(name, tokenizer_path.parent.name, tokenizer_path, weights_path)
