"""Convert the records of earlier file formats to the current schema.

Each migration detects its case from the record's content, not from the file's version number,
because autosaved work embeds the same records under its own version.
"""

from dataclasses import replace
from typing import Any

from clusterlab.evaluation.stability import STABILITY_THRESHOLD
from clusterlab.storage.schema import SavedAnalysis

_FORMAT_1_ID_TYPES = {"names or ids": "name", "too many categories": "many levels"}


def migrate_stored_fields(record: str, stored: dict[str, Any]) -> dict[str, Any]:
    """Migrate the JSON fields `stored` of the record named `record`, before they are decoded."""
    if record == "column" and "role_chosen" not in stored:
        # Format 1 encoded these two fields only in the "reason" text.
        reason = str(stored.get("reason"))
        id_type = _FORMAT_1_ID_TYPES.get(reason, "code")
        return stored | {"role_chosen": reason == "your choice", "id_type": id_type}
    return stored


def migrate_analysis(saved: SavedAnalysis) -> SavedAnalysis:
    """Migrate the decoded fields of `saved` that depend on other fields."""
    if "height" in dict(saved.requested_settings.options):  # Format 1 also stored an unused k.
        saved = replace(saved, requested_settings=replace(saved.requested_settings, k=None))
    encoding = saved.transform.encoding
    if encoding and encoding.tfidf and not encoding.tfidf.stem:  # Format 1 had no stemming.
        saved = replace(saved, config=replace(saved.config, stem=False))
    verdict = saved.verdict
    if verdict and verdict.level == "clear" and not verdict.apart:
        # Format 1 judged the clusters only together.
        verdict = replace(verdict, apart=(True,) * len(verdict.stability))
        saved = replace(saved, verdict=verdict)
    if verdict and verdict.stability and all(s >= STABILITY_THRESHOLD for s in verdict.stability):
        # Formats 1 and 2 stored only the stabilities.
        saved = replace(saved, verdict=replace(verdict, is_reproducible=True))
    return saved
