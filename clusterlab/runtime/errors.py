"""The exceptions that clusterlab raises for invalid input."""

from collections.abc import Callable
from typing import Any

OUT_OF_MEMORY_MESSAGE = (
    "This computer ran out of memory. Close other programs, use fewer rows or columns, or choose "
    "k-means, which needs the least."
)


class ClusterlabError(ValueError):
    """Invalid input. The message names the cause and the remedy in non-technical language.

    Attributes
    ----------
    args : tuple of str
        The message, as in any `ValueError`.

    Examples
    --------
    >>> import clusterlab as cl
    >>> try:
    ...     cl.analyze([[1.0], [1.0], [2.0]], method="kmeans", k=3)
    ... except cl.ClusterlabError as error:
    ...     print("only 2 distinct rows" in str(error))
    True
    """


class WrongPageError(ClusterlabError):
    """The file is invalid here but valid on other `pages` of the app, such as "images"."""

    def __init__(self, message: str, *pages: str) -> None:
        super().__init__(message)
        self.pages = pages


class UnlikelyFileError(WrongPageError):
    """The file probably belongs on another page, but `read_anyway` returns a reading for this one.

    `action` labels the button that accepts that reading.
    """

    def __init__(
        self, message: str, page: str, action: str, read_anyway: Callable[[], Any]
    ) -> None:
        super().__init__(message, page)
        self.action, self.read_anyway = action, read_anyway
