"""Seeded property tests: each parser inverts its notations, and survives arbitrary text."""

import datetime
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables.cells.dates import parse_dates
from clusterlab.tables.cells.decorations import strip_decorations
from clusterlab.tables.cells.durations import SECONDS_PER_UNIT, parse_durations
from clusterlab.tables.cells.names import make_unique_names
from clusterlab.tables.cells.numbers import parse_numbers
from clusterlab.tables.formats.arff import read_arff
from clusterlab.tables.formats.delimited import split_text
from clusterlab.tables.formats.spacing import convert_spaces_to_tabs, trim_quoted_fields
from clusterlab.tables.inference.parsing import Locale, ParsedColumn, parse_column
from clusterlab.tables.metadata import Kind

seeded = settings(
    max_examples=30,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
AMOUNTS = st.decimals(Decimal("-1e9"), Decimal("1e9"), places=2)
AFFIXES = [
    "{}",
    "${}",
    "{} €",
    "EUR {}",
    "{}%",
    "{} kr.",
    "Rs. {}",
    "{}р.",
    "{} zł",
    "{} lei",
    "{} kg",
]
FRAGMENTS = [
    *"0159.,-−+()eE:/ %$€<>'\"kMbhmsT*∞１٣\n",
    *("12", "000", "2024", "9" * 25, "inf", "pm", " days ", "Jan", "Rs.", "р.", "ND", "ft", "e5"),
]
NOISE = st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join)


def to_array(texts):
    return pa.array(list(texts), pa.large_string())


def format_amount(amount, decimal, grouping, affix, sign):
    digits = f"{abs(amount):,.2f}".translate({ord(","): grouping, ord("."): decimal})
    return (sign if amount < 0 else "{}").format(affix.format(digits))


@seeded
@given(
    st.lists(AMOUNTS, min_size=1, max_size=8),
    st.sampled_from([(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\u202f")]),
    st.sampled_from(AFFIXES),
    st.sampled_from(["-{}", "−{}", "({})", "{}-"]),
)
def test_formatted_amounts_round_trip(amounts, marks, affix, sign):
    texts = [format_amount(amount, *marks, affix, sign) for amount in amounts]
    assert parse_numbers(to_array(texts), marks[0], "x").tolist() == list(map(float, amounts))


@seeded
@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=8), st.sampled_from(".,"))
def test_float_representations_round_trip(values, decimal):
    texts = [repr(value).replace(".", decimal) for value in values]
    assert parse_numbers(to_array(texts), decimal, "x").tolist() == values


@seeded
@given(
    st.lists(
        st.datetimes(datetime.datetime(1950, 1, 1), datetime.datetime(2049, 12, 31)),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from(
        ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%A, %B %d, %Y"]
    ),
    st.sampled_from([" %H:%M:%S", "T%H:%M:%S.%fZ", " %I:%M:%S %p", " %H:%M:%S+02:00"]),
)
def test_formatted_dates_round_trip(dates, date_format, time_format):
    texts = [date.strftime(date_format + time_format) for date in dates]
    parsed = parse_dates(to_array(texts), day_first=date_format.startswith("%d"))
    assert parsed.values.tolist() == [date.replace(microsecond=0) for date in dates]


@seeded
@given(st.integers(0, 14), st.integers(0, 33), st.integers(0, 30), st.integers(0, 70))
def test_date_is_parsed_exactly_if_it_exists(month, day, hour, minute):
    expected = None
    with suppress(ValueError):
        is_end_of_day = (hour, minute) == (24, 0)
        expected = datetime.datetime(2023, month, day, 0 if is_end_of_day else hour, minute)
        expected += datetime.timedelta(days=is_end_of_day)
    text = to_array([f"2023/{month}/{day} {hour}:{minute:02}"])
    assert parse_dates(text, None).values.tolist() == [expected]


@seeded
@given(
    st.lists(st.integers(0, 400_000), min_size=1, max_size=6),
    st.sampled_from(["{}:{:02}:{:02}", "{}h {}m {}s", "PT{}H{}M{}S", "{} hours, {} mins, {} secs"]),
)
def test_formatted_durations_round_trip(seconds, template):
    texts = [template.format(count // 3600, count // 60 % 60, count % 60) for count in seconds]
    parsed = parse_durations(to_array(texts), "x")
    assert parsed.values * SECONDS_PER_UNIT[parsed.unit] == pytest.approx(seconds)


@seeded
@given(st.lists(st.integers(-400_000, 400_000), min_size=1, max_size=6))
def test_pandas_durations_round_trip(seconds):
    texts = [str(pd.Timedelta(seconds=count)) for count in seconds]
    assert parse_durations(to_array(texts), "x", "seconds").values.tolist() == seconds


DECORATIONS = {
    "{}": 1, "{} p": 1, "{}[1]": 1, "{}*": 1, "<{}": 0.5, "≥ {}": 1, "{}+": 1,
    "{}K": 1e3, "${}M": 1e6, "{} billion": 1e9, "<{}K": 500,
}  # fmt: skip


@seeded
@given(st.lists(st.tuples(AMOUNTS.map(abs), st.sampled_from(list(DECORATIONS))), min_size=1))
def test_decorated_number_is_stripped_independently_of_other_cells(cells):
    stripped = strip_decorations(to_array(form.format(amount) for amount, form in cells), True)
    values = parse_numbers(stripped.text, ".", "x") * stripped.factors
    assert values == pytest.approx([float(amount) * DECORATIONS[form] for amount, form in cells])


@settings(seeded, max_examples=100)
@given(
    st.lists(NOISE, min_size=1, max_size=12),
    st.sampled_from([None, Kind.MEASURE, Kind.DATE]),
    st.sampled_from(".,"),
)
def test_arbitrary_text_is_parsed_independently_of_row_order(texts, kind, decimal):
    forward, backward = (
        parse_column(pd.Series(cells, dtype="str"), "x", Locale(decimal), kind)
        for cells in (texts, texts[::-1])
    )
    assert type(forward) is type(backward)
    if isinstance(forward, ParsedColumn):
        np.testing.assert_array_equal(forward.values, backward.values[::-1])
    else:
        assert forward.counts.sum() == len(texts)


def build_grids(cells, min_width=2):
    return st.integers(min_width, 4).flatmap(
        lambda width: st.lists(
            st.lists(cells, min_size=width, max_size=width), min_size=2, max_size=6
        )
    )


def quote_arff_value(value, quote):
    if value is None:
        return "?"
    if value.isalnum():
        return value
    escapes = {"\\": r"\\", quote: f"\\{quote}", "\n": r"\n", "\t": r"\t"}
    return quote + value.translate(str.maketrans(escapes)) + quote


@seeded
@given(
    build_grids(st.none() | st.text("ab1 ,'\"%{}\\?\n\t@", min_size=1, max_size=5), min_width=1),
    st.sampled_from([",", ", ", "\t", " ", " ,\t"]),
    st.sampled_from("'\""),
    st.sampled_from(["", " % it's, {3}", ", {2.5}", " {2.5} % a"]),
)
def test_arff_values_round_trip(rows, separator, quote, suffix):
    width = len(rows[0])
    lines = ["@relation r", *(f"@attribute a{index} string" for index in range(width)), "@data"]
    lines += [
        separator.join(quote_arff_value(cell, quote) for cell in row) + suffix for row in rows
    ]
    frame = read_arff("\r\n".join(lines).encode())
    weights = [2.5] if "2.5" in suffix else []
    assert frame.to_numpy(object, na_value=None).tolist() == [row + weights for row in rows]


@seeded
@given(build_grids(st.text("ab1.é", min_size=1, max_size=6)), st.integers(1, 4), st.booleans())
def test_space_separated_cells_round_trip(rows, gap, is_aligned):
    lines = [(" " * gap).join(cell.rjust(6 * is_aligned) for cell in row) for row in rows]
    converted = convert_spaces_to_tabs("\n".join(lines).encode()).decode()
    assert [line.split("\t") for line in converted.splitlines()] == rows


@seeded
@given(build_grids(st.sampled_from(["", "7", "New York", "a b c", "é12.5"])), st.integers(2, 4))
def test_fixed_width_cells_with_blanks_and_spaces_round_trip(rows, gap):
    rows = [["header_1"] * len(rows[0]), *(["key", *row[1:]] for row in rows)]
    lines = [(" " * gap).join(cell.ljust(8) for cell in row) for row in rows]
    grid = split_text("\n".join(lines).encode(), " ").grid
    cells = [column.fill_null("").to_pylist() for column in grid]
    assert [list(row) for row in zip(*cells, strict=True)] == rows


@seeded
@given(build_grids(st.text('a ,;"\n', max_size=5)), st.sampled_from(",;"), st.integers(0, 2))
def test_padding_around_quoted_fields_is_trimmed(rows, delimiter, padding):
    def join_fields(separator):
        quoted_rows = [['"' + cell.replace('"', '""') + '"' for cell in row] for row in rows]
        return "\n".join(map(separator.join, quoted_rows)).encode()

    padded = join_fields(delimiter + " " * padding)
    assert trim_quoted_fields(padded, delimiter) == join_fields(delimiter)


@seeded
@given(st.text('a1,;\t| "\r\n\\#', min_size=1, max_size=40))
def test_arbitrary_text_is_split_without_loss_or_refused_with_cause(text):
    try:
        grid = split_text(text.encode(), None).grid
    except ClusterlabError as error:
        assert "quotation mark" in str(error) and '"' in text
    else:
        cells = "".join(cell for column in grid for cell in column.drop_null().to_pylist())
        assert (cells.count("a"), cells.count("1")) == (text.count("a"), text.count("1"))


@seeded
@given(st.lists(st.sampled_from(["", " ", "a", "a ", "a (2)", "Column 1", "Column 2"])))
def test_column_names_are_unique_and_start_with_header(headers):
    names = make_unique_names(headers)
    assert len(set(names)) == len(headers)
    assert all(map(str.startswith, names, map(str.strip, headers), strict=True))
