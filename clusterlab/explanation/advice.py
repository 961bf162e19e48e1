"""Map a verdict level to practical advice for the user."""

from clusterlab.selection.verdict import VerdictSummary


def get_advice(summary: VerdictSummary, k: int) -> str:
    """Return advice for `summary`, or "" if it is clear, has a remedy or `k` <= 1."""
    if k <= 1 or summary.remedy is not None:
        return ""
    match summary.level, summary.is_reproducible:
        case "weak", True:
            return "Use them as they are; a row near a border could belong to either side."
        case "weak", False:
            return "Another sample of rows would give different borders."
        case "none", True:
            return "Use them like clothes sizes: handy slices, whose number is a choice."
        case "none", False:
            return "Use them like clothes sizes, but expect other borders in other rows."
        case "unsure", _:
            return "Treat them as a guess, to check on more rows."
    return ""
