"""Open the parts of a workbook that hold a sheet's formatting."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from functools import reduce
from typing import Any

ODS_TABLE_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def open_xls_sheet(data: bytes, sheet_name: str) -> Any:
    """Return the xlrd sheet `sheet_name` of the workbook `data`, with its formatting."""
    import xlrd

    with xlrd.open_workbook(
        file_contents=data,
        logfile=io.StringIO(),
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,
    ) as workbook:
        return workbook.sheet_by_name(sheet_name)


def parse_xlsx_member(archive: zipfile.ZipFile, path: str) -> Any:
    """Return the root element of the XML file at `path` in `archive`."""
    from lxml import etree

    xml = archive.read(_find_member(archive, path))
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))


def find_xlsx_sheet_path(archive: zipfile.ZipFile, sheet_name: str) -> str:
    """Return the member of `archive` that holds the XML of `sheet_name`."""
    workbook = parse_xlsx_member(archive, "xl/workbook.xml")
    relationships = parse_xlsx_member(archive, "xl/_rels/workbook.xml.rels")
    targets = {relationship.get("Id"): relationship.get("Target") for relationship in relationships}
    sheet = next(sheet for sheet in workbook.iter("{*}sheet") if sheet.get("name") == sheet_name)
    target = next(targets[value] for key, value in sheet.items() if key.endswith("}id"))
    path = posixpath.normpath(posixpath.join("/xl", target.removeprefix("xl/")))
    return _find_member(archive, path.lstrip("/"))


def _find_member(archive: zipfile.ZipFile, path: str) -> str:
    """Return the name of the member at `path`, whatever its case and its path separators."""
    return {name.lower().replace("\\", "/"): name for name in archive.namelist()}[path.lower()]


def parse_column_letters(letters: bytes) -> int:
    """Return the zero-based index of the column with the upper-case `letters`."""
    return reduce(lambda index, letter: 26 * index + letter - 64, letters, 0) - 1


def iter_ods_lines(archive: zipfile.ZipFile, sheet_name: str, *axes: str) -> Iterator[Any]:
    """Yield the elements of `sheet_name` for `axes`, which may be "row" and "column"."""
    from lxml import etree

    tags = [f"{ODS_TABLE_NAMESPACE}table-{axis}" for axis in axes]
    with archive.open("content.xml") as content:
        for _, element in etree.iterparse(content, tag=tags, resolve_entities=False):
            table = next(element.iterancestors(f"{ODS_TABLE_NAMESPACE}table"))
            if table.get(f"{ODS_TABLE_NAMESPACE}name") == sheet_name:
                yield element
            element.clear()
