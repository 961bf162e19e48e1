"""Encodings, archives, HTML, ARFF, and the workbook reader subprocess."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
from compression import zstd
from pathlib import Path

import pytest

from clusterlab import ClusterlabError, read_table
from clusterlab.runtime import limits
from clusterlab.tables import AmbiguousFileError, Kind, outline
from clusterlab.tables.formats import workbooks

CSV = b"n,x\na,1.5\nb,4\nc,2\n"
WORKBOOK = Path(__file__).parents[1] / "data" / "misread" / "larger_lookup_sheet.xlsx"


def make_zip(files):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return output.getvalue()


@pytest.mark.parametrize(
    ("language", "encoding", "word"),
    [
        ("en-GB", "cp1252", "£"),
        ("ru", "cp1251", "Цена"),
        ("pl-PL", "cp1250", "Ilość"),
        ("ja", "cp932", "価格"),
        ("zh-CN", "gbk", "价格"),
        ("zh-TW", "big5", "價格"),
        ("ko", "cp949", "가격"),
    ],
)
def test_csv_encoding_defaults_to_code_page_of_language(language, encoding, word, monkeypatch):
    text = f"{word},x\n1.5,2\n4,7\n"
    table = read_table(text.encode(encoding), language=language)
    assert table.columns[0].name == word and f"“{word},x”" in table.notes[0]
    assert read_table(text.encode("utf-16"), language=language).notes == ()
    if sys.platform != "win32":
        monkeypatch.setenv("LC_ALL", language.replace("-", "_") + ".UTF-8")
        assert read_table(text.encode(encoding)).columns[0].name == word


def test_decode_error_previews_other_encodings():
    with pytest.raises(AmbiguousFileError, match="Western European") as error_info:
        read_table("山田、太郎,x\n1.5,2\n4,7\n".encode("cp932"), language="en")
    assert error_info.value.choices["cp932"] == "山田、太郎,x (Japanese)"


@pytest.mark.parametrize(
    "compress",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        zstd.compress,
        lambda data: zstd.compress(data[:9]) + zstd.compress(data[9:]),
        lambda data: b"\x50\x2a\x4d\x18\x04\0\0\0size" + zstd.compress(data),
        lambda data: make_zip({"d/a.csv": data, "README.txt": "Hello", "__MACOSX/d/._a.csv": "x"}),
    ],
)
def test_compressed_table_is_read_within_size_limit(compress, monkeypatch):
    assert read_table(compress(CSV)).frame["x"].tolist() == [1.5, 4, 2]
    with pytest.raises(ClusterlabError, match="damaged"):
        read_table(compress(CSV)[:-12])
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(ClusterlabError, match="would unpack to more"):
        read_table(compress(CSV * 1000))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (make_zip({"a.csv": CSV, "b.csv": CSV}), "holds “a.csv” and “b.csv”"),
        (gzip.compress(gzip.compress(CSV, mtime=0), mtime=0), "Unpack it"),
        (b"<!DOCTYPE html><p>Sign in first", "web page"),
        (b"@relation r\n@attribute x real\n@data\n{0 1}\n", "sparse"),
        (b"@relation r\n@attribute x real\n", "ARFF file is damaged"),
        (b"<stata_dta><header>\0", "Stata file is damaged"),
    ],
)
def test_file_without_single_table_raises_with_cause(data, message):
    with pytest.raises(ClusterlabError, match=message):
        read_table(data)


def test_html_table_expands_spanning_cells():
    html = b"""<html><table><tr><td>Menu</table><table><tr><th>farm<th>rain<br>mm<th>y
    <tr><td rowspan=2>A &amp; B<td>1,200<td>2.5<tr><td>900<td>3<tr><td colspan=2>C<td>7</table>"""
    table = read_table(html)
    assert table.frame["farm"].tolist() == ["A & B", "A & B", "C"]
    assert table.frame["rain mm"].fillna(0).tolist() == [1200, 900, 0]
    assert table.reading.sheets == ("Table 1", "Table 2")


def test_arff_preserves_quoted_names_missing_values_and_categories():
    table = read_table(
        b"% A\r\n@relation r\r\n@attribute 'top speed' numeric\r\n@attribute kind {1,2}\r\n"
        b"@attribute by string\r\n@data\r\n1.5, 1, 'Lee, K'\r\n% B\r\n?,2,Roy\r\n4,1,Al\r\n"
    )
    assert table.frame["top speed"].fillna(0).tolist() == [1.5, 0, 4]
    assert (table.column("kind").kind, table.frame["by"][0]) == (Kind.CATEGORY, "Lee, K")


def test_outline_lists_sheets_of_rejected_workbook():
    with pytest.raises(ClusterlabError, match="No column can be used"):
        read_table(WORKBOOK, sheet="Addresses")
    assert outline(WORKBOOK).sheets == ("Data", "Addresses")


@pytest.mark.parametrize(
    "command", [(sys.executable, "-c", "import absent_library"), (str(WORKBOOK) + ".absent",)]
)
def test_workbook_reader_failure_is_reported_as_internal_error(command, monkeypatch):
    monkeypatch.setattr(workbooks, "_COMMAND", command)
    with pytest.raises(
        ClusterlabError, match=r"failed on this computer .*(absent|not found).* may well be fine"
    ):
        read_table(WORKBOOK)
