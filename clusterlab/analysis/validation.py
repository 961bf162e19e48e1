"""Check the `analysis` argument of a public function."""

from clusterlab.analysis.result import Analysis
from clusterlab.runtime.errors import ClusterlabError


def validate_analysis(analysis: object) -> None:
    if not isinstance(analysis, Analysis):
        raise ClusterlabError(
            f"`analysis` is of type {type(analysis).__name__}. Give the result of `analyze` or "
            "`load`."
        )
