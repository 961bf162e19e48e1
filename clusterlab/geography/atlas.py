"""Load the bundled outlines, which `packaging/build_outlines.py` derives from Natural Earth."""

import gzip
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np

from clusterlab.geography.names import normalize_name
from clusterlab.runtime.array_types import FloatArray

CREDIT = "Outlines: Natural Earth."
OUTLINES_FILE = "outlines.json.gz"


@dataclass(frozen=True, eq=False)
class Region:
    """A country or state, in the projected coordinates of its atlas (y points north)."""

    name: str
    rings: tuple[FloatArray, ...]
    """Closed rings of shape (vertices, 2). A hole has the opposite orientation."""
    center: tuple[float, float]
    """An interior point of the largest part."""
    bounds: tuple[float, float, float, float]
    """(x0, y0, x1, y1), without distant overseas parts."""
    area: float
    """The area of the largest part."""
    words: frozenset[str]
    """The words of all its normalized English names."""
    parent: int | None
    """For a territory with no ISO 3166 code, the index of the region that includes it there."""


@dataclass(frozen=True, eq=False)
class Atlas:
    noun: str
    plural_noun: str
    regions: tuple[Region, ...]
    """In descending order of area, so that an enclave is drawn after its surroundings."""
    aliases: Mapping[str, int]
    """Maps each normalized name and code to an index into `regions`."""

    def find_region(self, name: str) -> int | None:
        """Return the index of the region called `name`, or None if it is unknown or ambiguous.

        A name that is no alias matches the only region whose English names contain all its
        words, if one of those words identifies the region: "Yemen, Rep." but not "South Asia".
        """
        key = normalize_name(name)
        if key in self.aliases:
            return self.aliases[key]
        words = set(key.split())
        if len(words) < 2 or not words <= self._vocabulary:
            return None
        indices = [index for index, region in enumerate(self.regions) if words <= region.words]
        if len(indices) != 1:
            return None
        is_identified = any(alias <= words for alias in self._alias_words[indices[0]])
        return indices[0] if is_identified else None

    @cached_property
    def _vocabulary(self) -> frozenset[str]:
        return frozenset().union(*(region.words for region in self.regions))

    @cached_property
    def _alias_words(self) -> list[list[set[str]]]:
        alias_words: list[list[set[str]]] = [[] for _ in self.regions]
        for alias, index in self.aliases.items():
            alias_words[index].append(set(alias.split()))
        return alias_words


@cache
def load_atlases() -> tuple[Atlas, ...]:
    """Return the atlas of US states, then that of countries."""
    content = gzip.decompress(files(__package__).joinpath(OUTLINES_FILE).read_bytes())
    return tuple(
        Atlas(
            record["noun"],
            record["plural_noun"],
            tuple(map(_decode_region, record["regions"])),
            record["aliases"],
        )
        for record in json.loads(content)
    )


def _decode_region(record: dict) -> Region:
    """Build a region from `record`, whose rings are flat lists of coordinate differences."""
    return Region(
        record["name"],
        tuple(np.reshape(ring, (-1, 2)).cumsum(axis=0, dtype=float) for ring in record["rings"]),
        tuple(record["center"]),
        tuple(record["bounds"]),
        record["area"],
        frozenset(record["words"]),
        record["parent"],
    )
