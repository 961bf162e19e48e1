"""Generate a short name for each cluster from its salient traits.

Each cluster yields candidate names, simplest first. Clusters whose candidates collide all advance
to their next one. Only a small sample is read, because every legend depends on the names.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from clusterlab.explanation.composition import CharacteristicColumn, find_characteristic_columns
from clusterlab.explanation.hot_spots import compute_hot_spots
from clusterlab.explanation.profiles import Profile, compute_profile
from clusterlab.explanation.rows import find_central_rows
from clusterlab.explanation.salience import (
    EFFECT_THRESHOLD,
    find_salient_traits,
    generate_discriminating_traits,
)
from clusterlab.explanation.themes import generate_theme_names
from clusterlab.explanation.titles import (
    capitalize_first_word,
    humanize_header,
    shorten_text,
    shorten_titles,
    to_sentence_case,
)
from clusterlab.explanation.traits import Trait, TraitType, get_clustered_columns
from clusterlab.explanation.trends import generate_trend_names
from clusterlab.preparation import DataKind, PreparedData
from clusterlab.preparation.kinds import COUNTS, MAP, SERIES, TEXT
from clusterlab.runtime.array_types import IntArray
from clusterlab.tables import sales
from clusterlab.tables.inference.circular import HOURS
from clusterlab.tables.reshape import Summarise, Transpose, get_reshape_steps

MAX_NAME_LENGTH = 40
_MAX_CELLS = 40_000
_MAX_COLUMNS = 500
_MAX_CANDIDATES = 8
_SLIGHT_EFFECT = 0.5
"""In standard deviations. Below this, "high" or "low" would overstate the difference."""
_MIN_NAMING_PRESENCE = 0.25
"""A column of counts names a cluster only if this fraction of its rows have it."""
_MAX_COMMON_NOUN_COLUMNS = 40
"""The headers of a wider table are taken to be proper nouns, such as genes or products."""
# Levels that mean nothing without their column's name.
_AMBIGUOUS_LEVEL_PATTERN = re.compile(
    r"(?i)(yes|no|true|false|none|other|unknown|low|medium|high|never|always|.?.|\W*\d.*)$"
    r"|(yes|no|other)\W "
)
_TERM_PATTERN = re.compile(r"(?i)(one|two|three|four|five|six|ten|\d+)[ -](day|week|month|year)")
_NOUN_PATTERN = re.compile(r"(?i).* .*|.*(er|or|[^u]s|ion|ment|ity|ance|ence|phone|net|age|ship)$")
_RECENCY_PHRASES = {
    "low": "recently active",
    "fairly low": "fairly recent",
    "fairly high": "quiet lately",
    "high": "long inactive",
}
_RANKING_PATTERN = re.compile(r"(?i)\b(rank|ranking)\b.{15}")
_DIRECTION_WORDS = {
    TraitType.YEAR: ("early", "late"),
    TraitType.DATE: ("early", "late"),
    TraitType.RATING: ("dislikes", "likes"),
}


def suggest_names(
    prepared: PreparedData, labels: IntArray, fixed_names: Mapping[int, str] | None = None
) -> tuple[str, ...]:
    """Return unique names for clusters 1 to k. `labels` follow `prepared.rows`; 0 is noise.

    The clusters in `fixed_names` keep those names.
    """
    fixed_names = fixed_names or {}
    columns = [] if is_named_by_exemplars(prepared) else get_clustered_columns(prepared)
    columns = columns[:: -(-len(columns) // _MAX_COLUMNS) or 1]
    profile = compute_profile(prepared, labels, columns, _MAX_CELLS)
    if not columns:
        names = [_name_by_exemplar(profile, cluster) for cluster in range(1, profile.k + 1)]
    elif profile.k == 1 and not profile.sample.sizes[0] and not prepared.data_kind.is_geographic:
        return ("All rows",)
    elif name_clusters := _NAMING_FUNCTIONS.get(prepared.data_kind):
        names = name_clusters(profile, labels)
    else:
        names = _name_by_profile(profile, fixed_names)
    unprofiled_clusters = range(profile.k + 1, int(labels.max()) + 1)
    names = _disambiguate_by_size(names) + [f"Cluster {number}" for number in unprofiled_clusters]
    return _apply_fixed_names(names, fixed_names)


def _apply_fixed_names(names: list[str], fixed_names: Mapping[int, str]) -> tuple[str, ...]:
    """Override `names` with `fixed_names`, and number any other name that equals a fixed one."""
    reserved_names = set(fixed_names.values())
    used_names = reserved_names | set(names)

    def make_unique(name: str) -> str:
        stem = shorten_text(name, MAX_NAME_LENGTH - 5)
        numbered_names = (f"{stem} ({number})" for number in count(2))
        used_names.add(name := next(other for other in numbered_names if other not in used_names))
        return name

    return tuple(
        fixed_names.get(number) or (make_unique(name) if name in reserved_names else name)
        for number, name in enumerate(names, 1)
    )


def _name_by_direction(profile: Profile, labels: IntArray) -> list[str]:
    return [hot_spot.direction for hot_spot in compute_hot_spots(profile.prepared, profile)]


def _name_by_trend(profile: Profile, labels: IntArray) -> list[str]:
    return _select_unique_names(generate_trend_names(profile.prepared, labels, profile.k))[1]


def _name_by_phrase(profile: Profile, labels: IntArray) -> list[str]:
    names = _select_unique_names(generate_theme_names(profile.prepared, labels, MAX_NAME_LENGTH))[1]
    return [capitalize_first_word(name) for name in names]


def _name_by_composition(profile: Profile, labels: IntArray) -> list[str]:
    def generate_names(columns: Sequence[CharacteristicColumn]) -> Iterator[str]:
        titles = [
            column.name.capitalize()
            if column.name.isupper() and " " in column.name
            else column.name
            for column in columns
            if column.presence >= _MIN_NAMING_PRESENCE
        ]
        if not titles:
            yield "A varied mix"
        for index, title in enumerate(titles):
            # Long titles are not paired, so that each stays recognizable.
            pair = ", ".join([*titles[:1], *titles[index + 1 : index + 2]])
            yield pair if len(pair) <= MAX_NAME_LENGTH else shorten_text(title, MAX_NAME_LENGTH)

    compositions = find_characteristic_columns(profile.prepared, labels, profile.k)
    return _select_unique_names([generate_names(columns) for columns in compositions])[1]


_NAMING_FUNCTIONS: dict[DataKind, Callable[[Profile, IntArray], list[str]]] = {
    MAP: _name_by_direction,
    SERIES: _name_by_trend,
    COUNTS: _name_by_composition,
    TEXT: _name_by_phrase,
}
"""The kinds whose clusters are not named by their salient traits."""


def is_named_by_exemplars(prepared: PreparedData) -> bool:
    """Return whether the columns are uninformative for naming: distances or raters."""
    table, kind = prepared.table, prepared.data_kind
    is_transposed = sum(isinstance(step, Transpose) for step in table.steps) % 2 == 1
    return kind.is_pairwise or (kind.is_sparse and is_transposed)


def _find_duplicate_indices(names: Sequence[str]) -> list[list[int]]:
    """Return the indices of each name that occurs more than once in `names`."""
    indices_by_name = defaultdict(list)
    for index, name in enumerate(names):
        indices_by_name[name].append(index)
    return [indices for indices in indices_by_name.values() if len(indices) > 1]


def _disambiguate_by_size(names: list[str]) -> list[str]:
    """Append a size rank to duplicate `names`: "North, largest", "North, 2nd largest"."""
    for duplicate_indices in _find_duplicate_indices(names):
        stem = shorten_text(names[duplicate_indices[0]], MAX_NAME_LENGTH - 9)
        for rank, index in enumerate(duplicate_indices, 1):
            suffix = (
                "th"
                if rank % 100 in (11, 12, 13)
                else {1: "st", 2: "nd", 3: "rd"}.get(rank % 10, "th")
            )
            names[index] = f"{stem}, largest" if rank == 1 else f"{stem}, {rank}{suffix} largest"
    return names


def _name_by_exemplar(profile: Profile, cluster: int) -> str:
    prepared, rows = profile.prepared, profile.sample.rows[profile.sample.get_group_slice(cluster)]
    central_rows = prepared.rows[find_central_rows(prepared.get_space(), rows[:100])]
    name = shorten_text(prepared.table.get_row_names(central_rows)[0], MAX_NAME_LENGTH - 7)
    if len(rows) == 1:
        return name
    return f"{'Around' if prepared.data_kind.is_pairwise else 'Like'} {name}"


def _select_unique_names(candidates: Sequence[Iterator[str]]) -> tuple[list[str], list[str]]:
    """Return each cluster's first candidate, and its first unique candidate if it has one."""
    names = simplest_names = [next(name_iterator) for name_iterator in candidates]
    for _ in range(_MAX_CANDIDATES):
        counts = Counter(names)
        pairs = zip(candidates, names, strict=True)
        names = [
            next(name_iterator, name) if counts[name] > 1 else name for name_iterator, name in pairs
        ]
    return simplest_names, names


def _name_by_profile(profile: Profile, fixed_names: Mapping[int, str]) -> list[str]:
    titles, salient = build_inline_titles(profile), find_salient_traits(profile)
    candidates = [
        iter([fixed_names[cluster]])
        if cluster in fixed_names
        else _generate_candidate_names(profile, titles, cluster, salient[cluster])
        for cluster in range(1, profile.k + 1)
    ]
    simplest_names, names = _select_unique_names(candidates)
    for duplicate_indices in _find_duplicate_indices(names):
        distinct_names = _disambiguate_by_trait(
            profile, titles, np.array(duplicate_indices) + 1, simplest_names[duplicate_indices[0]]
        )
        for index, name in zip(duplicate_indices, distinct_names, strict=True):
            names[index] = name
    return names


def build_inline_titles(profile: Profile) -> list[str]:
    """Return the short column title of each trait, in the case that it has inside a sentence."""
    titles = shorten_titles({trait.column: trait.short_title for trait in profile.traits})
    prepared = profile.prepared
    # Pivoting and transposing turn cells into headers.
    has_proper_nouns = (
        len(prepared.columns) > _MAX_COMMON_NOUN_COLUMNS
        or prepared.data_kind.is_sparse
        or not all(isinstance(step, Summarise) for step in get_reshape_steps(prepared.table))
    )
    return [
        titles[trait.column]
        if has_proper_nouns or trait.is_question
        else to_sentence_case(titles[trait.column])
        for trait in profile.traits
    ]


def _generate_candidate_names(
    profile: Profile, titles: list[str], cluster: int, salient: list[int]
) -> Iterator[str]:
    words = [
        profile.traits[trait_index].level
        for trait_index in salient
        if profile.traits[trait_index].form == TraitType.WORD
    ]
    if words and profile.traits[salient[0]].form == TraitType.WORD:
        yield shorten_text(", ".join(words[:3]), MAX_NAME_LENGTH)
    elif salient:
        yield from _generate_middle_names(profile, titles, cluster, salient[0])
        yield from _generate_salient_names(profile, titles, cluster, salient)
    else:
        yield _name_average_cluster(profile, titles, cluster)


def _generate_middle_names(
    profile: Profile, titles: list[str], cluster: int, strongest_trait: int
) -> Iterator[str]:
    """Name a cluster with only slight traits by a column on which others lie to both its sides."""
    effects, is_amount = profile.effects, profile.get_form_mask(TraitType.AMOUNT)
    if not is_amount[strongest_trait] or np.abs(effects[cluster]).max() >= _SLIGHT_EFFECT:
        return
    gaps = effects[1:] - effects[cluster]
    margins = np.minimum(gaps.max(axis=0), -gaps.min(axis=0)) * is_amount
    for trait_index in [i for i in profile.rank_traits() if margins[i] >= _SLIGHT_EFFECT][:1]:
        yield shorten_text(f"Mid-range {titles[trait_index]}", MAX_NAME_LENGTH)


def _name_average_cluster(profile: Profile, titles: list[str], cluster: int) -> str:
    """Name a cluster whose means match the overall means."""
    numeric_traits = np.flatnonzero(~profile.get_form_mask(TraitType.LEVEL, TraitType.WORD))
    if not len(numeric_traits):
        return (
            "A mix of topics" if profile.get_form_mask(TraitType.WORD).any() else "Typical answers"
        )
    dispersion = profile.compute_dispersion(cluster)[numeric_traits]
    if dispersion.mean() > 1.1:
        return (
            "Very high or low "
            f"{shorten_text(titles[numeric_traits[dispersion.argmax()]], MAX_NAME_LENGTH - 17)}"
        )
    name = _join_name_parts(
        [_NamePart("mid-range", titles[trait_index]) for trait_index in numeric_traits[:2]]
    )
    return name if len(titles) <= 2 and len(name) <= MAX_NAME_LENGTH else "Average overall"


def _generate_salient_names(
    profile: Profile, titles: list[str], cluster: int, salient: list[int]
) -> Iterator[str]:
    effects, strongest_trait = profile.effects[cluster], salient[0]
    same_sign_fraction = np.mean(effects * np.sign(effects[strongest_trait]) > EFFECT_THRESHOLD / 2)
    if (
        len(salient) > 3
        and same_sign_fraction >= 0.8
        and profile.traits[strongest_trait].form in (TraitType.AMOUNT, TraitType.STEP)
    ):
        yield f"{_describe_effect(profile, cluster, strongest_trait).capitalize()} overall"
    for trait_indices in generate_discriminating_traits(profile, cluster, salient):
        # Use table order, so that the name is stable when two similar traits swap rank.
        parts = [
            _build_name_part(profile, cluster, trait_index, titles[trait_index])
            for trait_index in sorted(trait_indices)
        ]
        if len(name := _join_name_parts(parts)) <= MAX_NAME_LENGTH:
            yield name
    yield shorten_text(
        _join_name_parts(
            [_build_name_part(profile, cluster, strongest_trait, titles[strongest_trait])]
        ),
        MAX_NAME_LENGTH,
    )


def _disambiguate_by_trait(
    profile: Profile, titles: list[str], clusters: IntArray, name: str
) -> list[str]:
    """Rename `clusters` that share `name`, using the trait on which they differ most."""
    effect_ranges = np.ptp(profile.effects[clusters], axis=0) * ~profile.get_form_mask(
        TraitType.WORD
    )
    if not effect_ranges.any():
        return [name] * len(clusters)
    trait_index = int(effect_ranges.argmax())
    trait, title, means = (
        profile.traits[trait_index],
        titles[trait_index],
        profile.means[clusters, trait_index],
    )
    if len(clusters) == 2:
        subject = _describe_level(profile, trait, title) if trait.is_share else title
        lower_word, higher_word = (
            ("less often", "more often") if trait.is_share else ("lower", "higher")
        )
        stem = name.partition(", ")[0]
        names = [
            f"{stem}, {higher_word if mean == means.max() else lower_word} {subject}"
            for mean in means
        ]
        if title.casefold() not in stem.casefold() and max(map(len, names)) <= MAX_NAME_LENGTH:
            return names
    if trait.is_share:
        return [name] * len(clusters)
    return _name_by_range(profile, trait_index, title, clusters)


def _name_by_range(profile: Profile, trait_index: int, title: str, clusters: IntArray) -> list[str]:
    """Name `clusters` by their rounded 5% to 95% quantile range, such as "Tenure 1 to 6"."""
    trait, bounds = (
        profile.traits[trait_index],
        profile.compute_quantiles(np.array([trait_index]), [0.05, 0.95])[clusters, :, 0],
    )
    width = np.nan_to_num(np.ptp(bounds, axis=1))
    if trait.form == TraitType.AMOUNT and width.any():
        bounds = bounds.round(-math.floor(math.log10(width[width > 0].min() / 2)))
    elif trait.form == TraitType.STEP:
        bounds = bounds.round()
    range_texts = [
        " to ".join(
            dict.fromkeys(
                trait.format_value(bound, profile.mean_deviations[trait_index]) for bound in pair
            )
        )
        for pair in bounds
    ]
    if title[-1:].isdigit():  # Two numbers in a row would read as one.
        title += ":"
    return [
        capitalize_first_word(
            f"{shorten_text(title, max(MAX_NAME_LENGTH - len(range_text) - 1, 12))} {range_text}"
        )
        for range_text in range_texts
    ]


def _describe_effect(profile: Profile, cluster: int, trait_index: int) -> str:
    effect = profile.effects[cluster, trait_index]
    if words := _DIRECTION_WORDS.get(profile.traits[trait_index].form):
        return words[bool(effect > 0)]
    # Qualify with "fairly" if another cluster has a much larger effect of this sign.
    max_effect = (profile.effects[1:, trait_index] * np.sign(effect)).max()
    qualifier = "high" if effect > 0 else "low"
    return f"fairly {qualifier}" if abs(effect) < min(1.0, max_effect - 0.5) else qualifier


class _NamePart(NamedTuple):
    qualifier: str
    """The word before `subject`, such as "high", or ""."""
    subject: str


def _build_name_part(profile: Profile, cluster: int, trait_index: int, title: str) -> _NamePart:
    trait, qualifier = profile.traits[trait_index], _describe_effect(profile, cluster, trait_index)
    if trait.is_share:
        return _NamePart("", _describe_level(profile, trait, title))
    if trait.form == TraitType.CIRCULAR:
        # Round to the hour or to 10 degrees, so that the name survives small changes.
        precision = trait.period / (24 if trait.period == HOURS else 36)
        center = np.round(profile.typical[cluster, trait_index] / precision) * precision
        return _NamePart("", f"{title} near {trait.format_value(center)}")
    if trait.form == TraitType.AMOUNT and _RANKING_PATTERN.search(
        trait.column_title
    ):  # Rank 1 is the favourite.
        return _NamePart(
            "", f"{title} ranked {'low' if profile.effects[cluster, trait_index] > 0 else 'high'}"
        )
    if trait.form == TraitType.STEP:
        step = round(profile.means[cluster, trait_index])
        if step != round(profile.overall_means[trait_index]):
            return _NamePart("", f"{title}: {shorten_text(trait.steps[step], 20).lower()}")
    for step in profile.prepared.table.steps:
        if isinstance(step, sales.AggregateSales) and trait.column == sales.RECENCY:
            return _NamePart("", _RECENCY_PHRASES[qualifier])
        if isinstance(step, sales.AggregateSales) and trait.column == sales.ORDERS:
            return _NamePart(qualifier.replace("high", "many").replace("low", "few"), title)
        if isinstance(step, Summarise) and trait.column == f"days since last {step.days_since}":
            return _NamePart("", _RECENCY_PHRASES[qualifier])
        if isinstance(step, Summarise) and trait.column == step.count_as == "purchases":
            return _NamePart(qualifier.replace("high", "many").replace("low", "few"), title)
    if trait.column_title.isdigit():
        return _NamePart(qualifier, title.removeprefix("value "))
    is_question = trait.is_question or (
        trait.short_title != humanize_header(trait.column_title)
        and " by: " not in trait.column_title
    )
    if is_question and trait.form != TraitType.RATING:
        return _NamePart("", f"{title}: {qualifier}")
    return _NamePart(qualifier, title)


def _describe_level(profile: Profile, trait: Trait, title: str) -> str:
    """Describe a category level, including the column `title` if the level is ambiguous."""
    if (
        trait.level.casefold() in ("no", "none")
        and not trait.is_phrase
        and _NOUN_PATTERN.match(title)
    ):
        return f"no {title}"
    if _TERM_PATTERN.fullmatch(trait.level) and not trait.is_phrase:
        return f"{trait.level.lower().replace(' ', '-')} {title}"
    if trait.answer is None:
        # A level shared by several columns, such as "Often", needs the column title.
        is_shared = sum(other.level == trait.level for other in profile.traits) > 1
        if _AMBIGUOUS_LEVEL_PATTERN.match(trait.level) or (
            (is_shared or trait.is_phrase) and not trait.is_absence
        ):
            return f"{title}: {shorten_text(trait.level, 20)}"
        return shorten_text(trait.level, MAX_NAME_LENGTH)
    if trait.is_question:
        return f"{title}: {'yes' if trait.answer else 'no'}"
    return title if trait.answer else f"{'no' if _NOUN_PATTERN.match(title) else 'not'} {title}"


def _join_name_parts(parts: Sequence[_NamePart]) -> str:
    """Join `parts`, each with its own qualifier, since "low age and basket" is ambiguous."""
    ordered = sorted(
        dict.fromkeys(parts), key=lambda part: part.qualifier.endswith(("low", "dislikes"))
    )
    return capitalize_first_word(", ".join(" ".join(part).lstrip() for part in ordered))
