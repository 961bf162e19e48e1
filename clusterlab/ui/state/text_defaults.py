"""The app compares texts by meaning once the language model has been downloaded."""

from dataclasses import replace

from clusterlab.preparation import PreprocessingConfig
from clusterlab.preparation.embedding_models import DEFAULT_MODEL_KEYWORD, list_missing_models
from clusterlab.tables import Kind, Role
from clusterlab.ui.state.model import State


def has_clustered_text(state: State) -> bool:
    names = state.config.columns or state.table.names(Role.CLUSTER)
    text_names = {column.name for column in state.table.columns if column.kind == Kind.TEXT}
    return not text_names.isdisjoint(names)


def get_default_config(state: State) -> PreprocessingConfig:
    """Return the config that the table of `state` would be opened with."""
    uses_model = has_clustered_text(State(state.table)) and not list_missing_models()
    return PreprocessingConfig(embedding_model=DEFAULT_MODEL_KEYWORD if uses_model else None)


def apply_default_model(previous: State, state: State) -> State:
    """Select the downloaded model if `state` starts to cluster text, and is no saved result."""
    is_new_text = has_clustered_text(state) and not (
        state.id == previous.id and has_clustered_text(previous)
    )
    if not is_new_text or state.is_fitted or state.config.embedding_model or list_missing_models():
        return state
    return replace(state, config=replace(state.config, embedding_model=DEFAULT_MODEL_KEYWORD))
