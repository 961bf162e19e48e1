"""The `clusterlab` command. Other modules are imported lazily, so that `--help` is fast."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from os.path import abspath
from typing import TYPE_CHECKING, Any

from clusterlab.cli_arguments import build_parser
from clusterlab.runtime import blas, progress
from clusterlab.runtime.errors import OUT_OF_MEMORY_MESSAGE, ClusterlabError
from clusterlab.runtime.paths import expand_home_directory
from clusterlab.runtime.terminal import collapse_whitespace, replace_control_characters

if TYPE_CHECKING:
    from clusterlab.export.outputs import Writers
    from clusterlab.tables import Table


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    args = build_parser().parse_args(arguments)
    handlers = {"run": _handle_run, "assign": _handle_assign, "download-model": _handle_download}
    blas.limit_blas_threads()
    try:
        handlers.get(args.command, _handle_start)(args)
    except ClusterlabError as error:
        print(f"clusterlab: {collapse_whitespace(error)}", file=sys.stderr)
        return 1
    except MemoryError:
        print(f"clusterlab: {OUT_OF_MEMORY_MESSAGE}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # The consumer, such as `head`, closed the pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _handle_start(args: argparse.Namespace) -> None:
    from clusterlab.launch import start_app

    start_app(args.host, args.port, not args.no_browser)


def _handle_run(args: argparse.Namespace) -> None:
    from clusterlab.analysis import Settings
    from clusterlab.analysis.pipeline import analyze_table
    from clusterlab.export import formats, summary
    from clusterlab.export.outputs import resolve_writers
    from clusterlab.preparation import PreprocessingConfig
    from clusterlab.preparation.embedding_models import allow_downloads
    from clusterlab.preparation.series import BY_SHAPE
    from clusterlab.tables import read_table

    if {*map(abspath, args.output)} & {*map(abspath, args.typing_tool)}:
        raise ClusterlabError("-o and --typing-tool name the same file. Give each its own.")
    inputs = [args.file, *(expand_home_directory(arguments[0]) for arguments in args.join)]
    if args.scale_rows and args.by:
        raise ClusterlabError("--by and --scale-rows both scale the rows. Give only one of them.")
    resolve = partial(resolve_writers, inputs=inputs, overwrite=args.overwrite)
    writers = {
        **resolve(args.output, formats.get_analysis_writers(args.include_row_names)),
        **resolve(args.typing_tool, formats.TYPING_TOOL_WRITERS),
    }
    settings = Settings(args.method, args.k, args.metric, seed=args.seed, options=(*args.set,))
    with _show_progress_bar(), allow_downloads():
        table = read_table(
            args.file, sheet=args.sheet, decimal=args.decimal, encoding=args.encoding
        )
        table = _apply_table_steps(table, args)
        if args.outcome is not None and args.outcome == args.weight:
            raise ClusterlabError("One column cannot be both the outcome and the weight.")
        role_by_column = {args.outcome: "outcome", args.weight: "weight"}
        table = table.with_roles({name: role for name, role in role_by_column.items() if name})
        columns = args.columns and _split_column_names(
            args.columns, {column.name for column in table.columns}
        )
        config = PreprocessingConfig.from_keywords(
            columns=columns,
            scaling=args.scaling,
            scale_rows=BY_SHAPE if args.by == "shape" else args.scale_rows,
            window=args.window,
            language=args.language,
            embedding_model=args.embedding_model,
            extra_stop_words=args.extra_stop_words,
        )
        analysis = analyze_table(table, config, settings, args.partial_labels)
        analysis = analysis.with_outcome_event(args.event).with_row_noun(args.row_noun)
        lines = summary.summarize_analysis(analysis) + _write_outputs(writers, analysis)
    print("\n".join(map(replace_control_characters, lines)))


def _handle_download(args: argparse.Namespace) -> None:
    from clusterlab.preparation.embedding_models import download_embedding_model

    with _show_progress_bar():
        download_embedding_model(args.name, args.revision)
    print("The language model is on this computer.")


def _apply_table_steps(table: Table, args: argparse.Namespace) -> Table:
    """Join, compute and reshape. A column is computed as soon as both its inputs exist."""
    from clusterlab.tables import compute_column, join_tables, read_table
    from clusterlab.tables.suggestions import select_suggestion

    if any(len(arguments) not in (2, 3) for arguments in args.join):
        raise ClusterlabError("--join needs a file and an id column: FILE ID [ID_IN_THAT_FILE].")
    if any(len(arguments) not in (3, 4) for arguments in args.compute):
        raise ClusterlabError(
            "--compute needs LEFT OPERATION RIGHT [NAME], as in: spend ratio visits"
        )
    if args.reshape is not None and args.over_time is not None:
        raise ClusterlabError("--reshape and --over-time both change the shape. Give only one.")
    for path, *keys in args.join:
        table = join_tables(table, read_table(expand_home_directory(path), for_join=True), *keys)
    deferred = []
    for arguments in args.compute:
        if arguments[0] in table.frame and arguments[2] in table.frame:
            table = compute_column(table, *arguments)
        else:
            deferred.append(arguments)
    if args.reshape is not None:
        table = select_suggestion(table, args.reshape).apply(table)
    table = _apply_series_options(table, args)
    for arguments in deferred:
        table = compute_column(table, *arguments)
    return table


def _apply_series_options(table: Table, args: argparse.Namespace) -> Table:
    from clusterlab.tables import Layout, Role, detect_panel, over_time

    if args.window is not None and args.metric != "dtw":
        raise ClusterlabError("--window belongs to time warping. Add --metric dtw.")
    if args.over_time is None:
        if (args.by or args.metric == "dtw") and table.layout != Layout.SERIES:
            raise ClusterlabError("The table was not read as series. Add --over-time.")
        return table
    if not args.over_time:
        panel = detect_panel(table)
        return panel.apply(table) if panel else table.with_layout(Layout.SERIES)
    if len(args.over_time) < 2:
        raise ClusterlabError("--over-time needs two columns: whose series it is, and when.")
    subject_column, time_column, *value_columns = args.over_time
    default_columns = [
        name for name in table.names(Role.CLUSTER) if name not in (subject_column, time_column)
    ]
    return over_time(table, subject_column, time_column, value_columns or default_columns)


def _split_column_names(arguments: list[str], column_names: set[str]) -> list[str]:
    """Split `arguments` at commas, except those that exactly match one of `column_names`."""
    parts = (
        part
        for argument in arguments
        for part in ([argument] if argument in column_names else argument.split(","))
    )
    return [part if part in column_names else part.strip() for part in parts if part.strip()]


def _handle_assign(args: argparse.Namespace) -> None:
    from clusterlab.analysis import load
    from clusterlab.export import formats, summary
    from clusterlab.export.outputs import resolve_writers
    from clusterlab.tables import Reading
    from clusterlab.tables.raw import read_raw_table

    inputs = [args.saved, args.file]
    if {*map(abspath, args.output)} & {*map(abspath, args.moves)}:
        raise ClusterlabError("-o and --moves name the same file. Give each its own.")
    writers = {
        **resolve_writers(args.output, formats.PREDICTION_WRITERS, inputs, args.overwrite),
        **resolve_writers(args.moves, formats.MOVEMENT_WRITERS, inputs, args.overwrite),
    }
    with _show_progress_bar():
        analysis = load(args.saved)
        read_options = Reading("", encoding=args.encoding)
        new_data = (
            read_raw_table(args.file, read_options, args.encoding) if args.encoding else args.file
        )
        tracking_result = analysis.track(new_data, complete=args.complete)
        lines = summary.summarize_update(analysis, tracking_result) + _write_outputs(
            writers, tracking_result
        )
    print("\n".join(map(replace_control_characters, lines)))


def _write_outputs(writers: Writers, result: Any) -> list[str]:
    from clusterlab.export.outputs import write_outputs

    write_outputs(writers, result)
    messages = [f"Wrote {output}" for output in writers]
    return ["", *(messages or ["No file was written; to get one, add -o result.xlsx"])]


@contextmanager
def _show_progress_bar() -> Iterator[None]:
    """Show a progress bar on a terminal, after a delay of 0.3 seconds."""
    from tqdm import tqdm

    bar_format = "{desc} {bar} {percentage:3.0f}%"
    with tqdm(
        total=1.0, bar_format=bar_format, disable=None, leave=False, delay=0.3, miniters=0
    ) as bar:

        def update_bar(text: str, fraction: float) -> None:
            bar.set_description_str(replace_control_characters(text), refresh=False)
            bar.update(fraction - bar.n)

        with progress.use_listener(update_bar):
            yield


if __name__ == "__main__":
    sys.exit(main())
