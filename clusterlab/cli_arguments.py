"""Declare and parse the arguments of the `clusterlab` command."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from clusterlab import __version__
from clusterlab.runtime.paths import expand_home_directory
from clusterlab.runtime.terminal import collapse_whitespace

_METHODS_HELP = (
    "kmeans, kmedoids, agglomerative, divisive, dbscan, hdbscan, spectral, mixture, fuzzy, latent "
    "or smoothed"
)
_ENCODING_HELP = "of a text file, such as cp1251; default: Unicode, or the one of your language"
_EXAMPLES_HELP = """examples:
  clusterlab                                    open the app in the browser
  clusterlab run customers.xlsx                 find the clusters and describe them
  clusterlab run customers.xlsx --method kmeans --k 4 -o groups.xlsx -o work.clusterlab
  clusterlab assign work.clusterlab new.csv -o placed.csv"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"clusterlab: {collapse_whitespace(message)}. See “{self.prog} --help”.\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="clusterlab",
        description="Find the groups in a table. With no command, starts the app.",
        epilog=_EXAMPLES_HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add_argument = parser.add_argument
    add_argument("--version", action="version", version=f"clusterlab {__version__}")
    add_argument(
        "--port", type=_parse_port, metavar="N", help="default: the first free port from 8501"
    )
    add_argument("--host", metavar="H", help="default: this computer only; the app has no login")
    add_argument("--no-browser", action="store_true", help="do not open the browser")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command")
    for name, help_text, add_arguments in (
        ("run", "Cluster the rows of a file and print a summary.", _add_run_arguments),
        ("assign", "Place new rows in a saved analysis's clusters.", _add_assign_arguments),
        (
            "download-model",
            "Download the language model that groups texts by meaning.",
            _add_download_arguments,
        ),
    ):
        command = commands.add_parser(name, help=help_text, description=help_text)
        add_arguments(command.add_argument)
    return parser


def _add_run_arguments(add_argument: Callable[..., object]) -> None:
    help_text = "CSV or other text, a workbook, SPSS, Stata, Parquet, JSON or ARFF; also zipped"
    add_argument("file", type=expand_home_directory, metavar="FILE", help=help_text)
    add_argument(
        "--method",
        metavar="M",
        default="auto",
        help=f"{_METHODS_HELP}; default: chosen for the data",
    )
    add_argument("--k", "-k", type=int, help="the number of clusters; default: chosen for the data")
    add_argument(
        "--columns", nargs="+", metavar="NAME", help="cluster on these; default: the measurements"
    )
    add_argument(
        "--outcome", metavar="NAME", help="a column to report on, such as churn; it never clusters"
    )
    add_argument("--event", metavar="LEVEL", help="the level of the outcome whose share is shown")
    add_argument(
        "--weight", metavar="NAME", help="a column of survey weights, for shares and profiles"
    )
    help_text = "a column that names the group of some rows; the clusters learn from it"
    add_argument("--partial-labels", metavar="COLUMN", help=help_text)
    add_argument(
        "--scaling", default="auto", help="none, standard, minmax, robust, ...; default: auto"
    )
    add_argument(
        "--metric", help="euclidean, manhattan, cosine, gower, ...; default: what suits the data"
    )
    add_argument(
        "--scale-rows", metavar="HOW", help="shares, hellinger, length or standard; default: none"
    )
    help_text = "group other things than the rows, such as customers; alone, the likeliest"
    add_argument("--reshape", nargs="?", const="", metavar="WHAT", help=help_text)
    help_text = "add the columns of a second file by a shared id: FILE ID [ID_IN_THAT_FILE]"
    add_argument("--join", nargs="+", action="append", default=[], metavar="ARG", help=help_text)
    help_text = "add a column: LEFT product|ratio|sum|difference RIGHT [NAME]; may be repeated"
    add_argument("--compute", nargs="+", action="append", default=[], metavar="ARG", help=help_text)
    help_text = "one series for each subject: WHO WHEN [MEASURE ...]; alone, they are recognised"
    add_argument("--over-time", nargs="*", metavar="NAME", help=help_text)
    add_argument("--by", choices=("level", "shape"), help="how series are compared; default: level")
    help_text = (
        "the most periods by which --metric dtw may shift a series; default: a tenth of them"
    )
    add_argument("--window", type=int, metavar="N", help=help_text)
    add_argument(
        "--language", metavar="CODE", help="of a text column, such as de; default: recognised"
    )
    help_text = (
        "compare texts by meaning: default, a Hugging Face name or a directory; downloads it"
    )
    add_argument("--embedding-model", metavar="MODEL", help=help_text)
    help_text = "words to strike out of the texts, such as a brand's name"
    add_argument("--extra-stop-words", nargs="+", metavar="WORD", help=help_text)
    add_argument("--seed", type=int, default=0, help="for random starts and samples; default: 0")
    help_text = "a setting of the method, such as linkage=single or eps=0.3; may be repeated"
    add_argument(
        "--set",
        type=_parse_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help=help_text,
    )
    add_argument("--sheet", help="the sheet of a workbook; default: the one with the table")
    add_argument(
        "--decimal", choices=".,", metavar="MARK", help="“.” or “,”, if the file leaves it open"
    )
    add_argument("--encoding", metavar="NAME", help=_ENCODING_HELP)
    help_text = (
        "write .csv or .xlsx (the rows with their clusters), .html (a report), .pptx (slides), "
    )
    help_text += (
        ".py (a script), .nwk (a tree) or .clusterlab (the whole analysis, with the data); "
    )
    help_text += "may be repeated"
    _add_output_arguments(add_argument, help_text)
    help_text = "what the rows are, in the plural, such as customers; default: from the table"
    add_argument("--row-noun", metavar="NOUN", help=help_text)
    help_text = "name rows, and quote comments, in the report and the slides"
    add_argument("--include-row-names", action="store_true", help=help_text)
    add_argument(
        "--typing-tool",
        type=expand_home_directory,
        action="append",
        default=[],
        metavar="OUT.xlsx",
        help="write the typing tool alone, with no row of the table",
    )


def _add_assign_arguments(add_argument: Callable[..., object]) -> None:
    add_path = partial(add_argument, type=expand_home_directory)
    add_path("saved", metavar="SAVED.clusterlab", help="saved by the app or by “run -o”")
    help_text = "needs the clustered columns, in any order, or is a log like the first one"
    add_path("file", metavar="NEW_FILE", help=help_text)
    add_argument("--encoding", metavar="NAME", help=_ENCODING_HELP)
    _add_output_arguments(add_argument, "write the new rows with their clusters as .csv or .xlsx")
    help_text = "write who moved, joined and left as .csv or .xlsx; the ids must match"
    add_path("--moves", action="append", default=[], metavar="OUT", help=help_text)
    help_text = "whether an id that the file lacks has left; default: if it has half of the ids"
    add_argument("--complete", action=argparse.BooleanOptionalAction, help=help_text)


def _add_download_arguments(add_argument: Callable[..., object]) -> None:
    help_text = "a Hugging Face name; default: the models of --embedding-model default"
    add_argument("name", nargs="?", default="default", metavar="MODEL", help=help_text)
    add_argument("--revision", metavar="COMMIT", help="the one that a saved analysis asks for")


def _add_output_arguments(add_argument: Callable[..., object], help_text: str) -> None:
    add_argument(
        "-o",
        "--output",
        type=expand_home_directory,
        action="append",
        default=[],
        metavar="OUT",
        help=help_text,
    )
    add_argument(
        "--overwrite", action="store_true", help="replace any file, not only an unchanged result"
    )


def _parse_port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**16:
        raise argparse.ArgumentTypeError(f"“{text}” is not a number from 1 to 65535")
    return int(text)


def _parse_setting(text: str) -> tuple[str, Any]:
    name, separator, value = text.partition("=")
    if not separator:
        raise argparse.ArgumentTypeError(f"“{text}” is not of the form NAME=VALUE")
    for number_type in (int, float):
        with suppress(ValueError):
            return name, number_type(value)
    return name, value
