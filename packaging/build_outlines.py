"""Derive `clusterlab/geography/outlines.json.gz` from two Natural Earth 1:50m shapefiles.

    pip install -e ".[outlines]"
    python packaging/build_outlines.py \
        ne_50m_admin_0_countries_lakes.shp ne_50m_admin_1_states_provinces_lakes.shp

Outlines are projected, simplified with shared borders intact, and rounded to integer kilometers.
Aliases come from the shapefiles' attributes and, through Babel, from the Unicode CLDR.
"""

import argparse
import gzip
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapefile
import shapely
from babel import Locale, localedata
from babel.core import get_global
from shapely import affinity

from clusterlab import geography
from clusterlab.geography.atlas import OUTLINES_FILE
from clusterlab.geography.names import normalize_name

EARTH_RADIUS_KM = 6371
MAX_PART_DISTANCE_KM = 1500
"""A part farther than this from a region's largest part is outside its `bounds`."""
MISSING_VALUES = ("", "-99")
COUNTRY_NAME_FIELDS = (
    *("ADMIN", "NAME", "NAME_LONG", "NAME_EN", "BRK_NAME"),
    *("FORMAL_EN", "NAME_CIAWF", "NAME_SORT", "NAME_ALT"),
)
EXTRA_COUNTRY_NAMES = {
    "GB": ("UK", "Great Britain"),
    "GR": ("EL",),
    "KR": ("Korea",),
    "MK": ("Macedonia", "Macedonia, FYR"),
    "TW": ("Taiwan, Province of China", "Republic of China", "Chinese Taipei"),
    "XK": ("XKX",),
}
"""Names and codes of ISO, Eurostat, the OECD and the World Bank that neither source has."""
CRIMEA = shapely.Point(34, 45)
STATE_INSETS = {
    "AK": ((-154, 55, 65), 0.35, (-1750, -1250)),
    "HI": ((-157, 8, 18), 1, (-750, -1350)),
}
"""For each inset: its central meridian and standard parallels, its scale and its center."""


@dataclass
class SourceRegion:
    name: str
    geometry: shapely.Geometry
    """In projected kilometers."""
    english_names: list[str]
    codes: list[str]
    other_names: list[str]
    parent_name: str | None = None


def project_equal_earth(coordinates: np.ndarray) -> np.ndarray:
    """Apply the Equal Earth projection (Šavrič, Patterson and Jenny, 2019)."""
    longitude, latitude = np.radians(coordinates).T
    theta = np.arcsin(np.sqrt(3) / 2 * np.sin(latitude))
    y = np.polynomial.Polynomial([0, 1.340264, 0, -0.081106, 0, 0, 0, 0.000893, 0, 0.003796])
    x = 2 / np.sqrt(3) * longitude * np.cos(theta) / y.deriv()(theta)
    return EARTH_RADIUS_KM * np.column_stack([x, y(theta)])


def project_albers(
    coordinates: np.ndarray, meridian: float, south_parallel: float, north_parallel: float
) -> np.ndarray:
    """Apply Albers' equal-area conic projection, with the origin between the two parallels."""
    south, north = np.radians([south_parallel, north_parallel])
    cone = (np.sin(south) + np.sin(north)) / 2
    latitudes = np.append(np.radians(coordinates[:, 1]), (south + north) / 2)
    radii = np.sqrt(np.cos(south) ** 2 + 2 * cone * (np.sin(south) - np.sin(latitudes))) / cone
    angles = cone * np.radians((coordinates[:, 0] - meridian + 180) % 360 - 180)
    return EARTH_RADIUS_KM * np.column_stack(
        [radii[:-1] * np.sin(angles), radii[-1] - radii[:-1] * np.cos(angles)]
    )


def read_features(path: Path) -> list[tuple[dict[str, Any], shapely.Geometry]]:
    with shapefile.Reader(path) as reader:
        return [
            (feature.record.as_dict(), shapely.geometry.shape(feature.shape)) for feature in reader
        ]


def get_translations(record: dict[str, Any]) -> list[str]:
    """Return the values of the fields NAME_AR to NAME_ZHT."""
    fields = [field for field in record if field.upper().startswith("NAME_") and len(field) <= 8]
    return [record[field] for field in fields if isinstance(record[field], str)]


def load_official_locales() -> list[Locale]:
    """Return the locales of the languages that are official in some country."""
    languages = {
        language
        for territory_languages in get_global("territory_languages").values()
        for language, details in territory_languages.items()
        if details["official_status"] in ("official", "de_facto_official")
    }
    return [Locale.parse(language) for language in sorted(languages) if localedata.exists(language)]


def read_countries(path: Path) -> list[SourceRegion]:
    features, locales = read_features(path), load_official_locales()
    records = {record["ADM0_A3"]: record for record, _ in features}
    geometries = {record["ADM0_A3"]: geometry for record, geometry in features}
    # Natural Earth draws de facto control. Follow ISO 3166, which lists Crimea under Ukraine.
    for part in shapely.get_parts(geometries["RUS"]):
        if part.contains(CRIMEA):
            geometries["RUS"] -= part
            geometries["UKR"] |= part
    regions = []
    for key, record in records.items():
        # A dependency without a code of its own repeats that of its sovereign.
        is_dependency = record["ISO_A2"] in MISSING_VALUES and record["HOMEPART"] != 1
        code = "" if is_dependency else record["ISO_A2_EH"]
        parent = records.get(record["ADM0_ISO"], record) if code in MISSING_VALUES else record
        regions.append(
            SourceRegion(
                record["ADMIN"],
                shapely.transform(geometries[key], project_equal_earth),
                [
                    *(record[field] for field in COUNTRY_NAME_FIELDS),
                    Locale("en").territories.get(code, ""),
                    *EXTRA_COUNTRY_NAMES.get(code, ()),
                ],
                [code, "" if is_dependency else record["ISO_A3_EH"], record["WB_A3"]],
                [
                    *get_translations(record),
                    *(locale.territories.get(code, "") for locale in locales),
                    record["ABBREV"] if record["ABBREV"].isupper() else "",
                ],
                None if parent is record else parent["ADMIN"],
            )
        )
    return regions


def read_states(path: Path) -> list[SourceRegion]:
    return [
        SourceRegion(
            record["name"],
            project_state(geometry, record["postal"]),
            [record["name"], record["abbrev"], *record["name_alt"].split("|")],
            [record["postal"], record["iso_3166_2"]],
            get_translations(record),
        )
        for record, geometry in read_features(path)
        if record["iso_a2"] == "US"
    ]


def project_state(geometry: shapely.Geometry, code: str) -> shapely.Geometry:
    if code not in STATE_INSETS:
        return shapely.transform(geometry, lambda points: project_albers(points, -96, 29.5, 45.5))
    parameters, scale, center = STATE_INSETS[code]
    inset = shapely.transform(geometry, lambda points: scale * project_albers(points, *parameters))
    return affinity.translate(inset, *(center - shapely.get_coordinates(inset.centroid)[0]))


def normalize_names(names: Iterable[str]) -> set[str]:
    return {normalize_name(name) for name in names if name not in MISSING_VALUES} - {""}


def build_aliases(regions: list[SourceRegion]) -> dict[str, int]:
    """Map each alias to a region. Codes outrank English names, which outrank other languages.

    An alias that several regions share at the same rank is omitted.
    """
    indices_by_alias: dict[str, set[int]] = {}
    for field in ("other_names", "english_names", "codes"):
        ranked_indices = defaultdict(set)
        for index, region in enumerate(regions):
            for alias in normalize_names(getattr(region, field)):
                ranked_indices[alias].add(index)
        indices_by_alias |= ranked_indices
    pairs = [(alias, *indices) for alias, indices in indices_by_alias.items() if len(indices) == 1]
    return dict(sorted(pairs, key=lambda pair: pair[::-1]))


def get_parts_by_area(geometry: shapely.Geometry) -> list[shapely.Polygon]:
    return sorted(shapely.get_parts(geometry), key=lambda part: -part.area)


def encode_geometry(geometry: shapely.Geometry, min_area: float) -> dict[str, Any]:
    """Encode the largest part of `geometry`, and the other parts of at least `min_area`."""
    largest, *others = get_parts_by_area(shapely.orient_polygons(geometry))
    parts = [largest, *(part for part in others if part.area >= min_area)]
    near_parts = [part for part in parts if part.distance(largest) <= MAX_PART_DISTANCE_KM]
    center = shapely.get_coordinates(shapely.maximum_inscribed_circle(largest))[0]
    rings = [np.rint(ring.coords).astype(int) for ring in shapely.get_rings(parts)]
    return {
        "rings": [np.diff(ring, axis=0, prepend=0).ravel().tolist() for ring in rings],
        "center": [round(value) for value in center],
        "bounds": [round(value) for value in shapely.total_bounds(near_parts)],
    }


def build_atlas(
    noun: str, plural_noun: str, regions: list[SourceRegion], tolerance_km: float
) -> dict[str, Any]:
    areas = {region.name: get_parts_by_area(region.geometry)[0].area for region in regions}
    regions = sorted(regions, key=lambda region: -areas[region.name])
    geometries = shapely.coverage_simplify([region.geometry for region in regions], tolerance_km)
    indices = {region.name: index for index, region in enumerate(regions)}
    records = [
        {
            "name": region.name,
            "area": round(areas[region.name]),
            "words": sorted(set(" ".join(normalize_names(region.english_names)).split())),
            "parent": indices.get(region.parent_name or ""),
        }
        | encode_geometry(geometry, min_area=2 * tolerance_km**2)
        for region, geometry in zip(regions, geometries, strict=True)
    ]
    aliases = build_aliases(regions)
    return {"noun": noun, "plural_noun": plural_noun, "regions": records, "aliases": aliases}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("countries", type=Path, help="the admin-0 countries shapefile")
    parser.add_argument("states", type=Path, help="the admin-1 states and provinces shapefile")
    arguments = parser.parse_args()
    atlases = [
        build_atlas("state", "states", read_states(arguments.states), tolerance_km=10),
        build_atlas("country", "countries", read_countries(arguments.countries), tolerance_km=30),
    ]
    content = json.dumps(atlases, ensure_ascii=False, separators=(",", ":")).encode()
    output_path = Path(geography.__file__).with_name(OUTLINES_FILE)
    output_path.write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    main()
