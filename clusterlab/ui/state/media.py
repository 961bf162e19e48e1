"""The state of the Images or Networks page, as one immutable value."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from clusterlab.ui.state.model import Upload

MEDIA_PAGES = {"picture": "images", "network": "networks"}
"""The page that shows each kind of `MediaState`."""


@dataclass(frozen=True, eq=False)
class MediaState:
    """A file and its settings. The page decodes the file, so the history holds only its bytes."""

    kind: str
    """A key of `MEDIA_PAGES`."""
    title: str
    upload: Upload | None = None
    example: str | None = None
    """The name of a file in `datasets`, if there is no `upload`."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Values by control key. They are autosaved, so each is a scalar or a tuple of scalars."""
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    """Shared by all states derived from one opening of a file."""
    views: dict[str, Any] = field(default_factory=dict)
    """Display options. Shared between states, and unaffected by undo."""
