"""Detect a file's format from its content, since its extension may be wrong."""

import io
import re
import zipfile

from clusterlab.runtime import limits
from clusterlab.runtime.errors import ClusterlabError, WrongPageError
from clusterlab.tables.formats.archives import COMPRESSION_MODULES
from clusterlab.tables.formats.workbooks import CORRUPT_WORKBOOK_MESSAGE

_COMPRESSED_SIGNATURE = b"|".join(COMPRESSION_MODULES)
_FORMAT_SIGNATURES = {
    rb"PAR1": "parquet",
    rb"\$FL[23]": "spss",
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0": "stata",
    rb"\xd0\xcf\x11\xe0": "workbook",
    _COMPRESSED_SIGNATURE: "archive",
}
UNSUPPORTED_ARCHIVE_MESSAGE = (
    "The file is an archive of a kind that cannot be opened here. Unpack it and open its table."
)
_DOCUMENT_MESSAGE = "The file is a document, not a table. Copy its table into a spreadsheet."
_IMAGE_SIGNATURE = (
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0\0\0\0|\0...ftyp"
)
_UNSUPPORTED_SIGNATURES = {
    rb"\s*%PDF-": "The file is a PDF, not a table. Copy its table into a spreadsheet, or ask for "
    "the data as CSV or xlsx.",
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar(?:\0|  \0)": UNSUPPORTED_ARCHIVE_MESSAGE,
    rb"\{\\rtf": _DOCUMENT_MESSAGE,
}


def detect_format(data: bytes) -> str:
    """Return a value of `_FORMAT_SIGNATURES`, or "text". Raise if `data` cannot hold a table."""
    if re.match(_IMAGE_SIGNATURE, data, re.DOTALL):
        image_message = "The file is a picture, not a table. Open it on the Images page."
        raise WrongPageError(image_message, "images")
    for signature, message in _UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, data[:1024], re.DOTALL):
            raise ClusterlabError(message)
    if data.startswith(b"PK\x03\x04"):
        return _detect_zip_format(data)
    is_binary = b"\0" in data[:4096] or re.match(_COMPRESSED_SIGNATURE, data)
    return next(
        (
            file_format
            for format_signature, file_format in _FORMAT_SIGNATURES.items()
            if is_binary and re.match(format_signature, data)
        ),
        "text",
    )


def _detect_zip_format(data: bytes) -> str:
    try:
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError) as error:
        raise ClusterlabError(CORRUPT_WORKBOOK_MESSAGE) from error
    limits.check_unpacked_size(sum(member.file_size for member in members))
    names = [member.filename for member in members]
    if any(name.startswith("xl/") or name == "content.xml" for name in names):
        return "workbook"
    if any(name.startswith(("word/", "ppt/")) for name in names):
        raise ClusterlabError(_DOCUMENT_MESSAGE)
    if "analysis.json" in names and len(names) > 1:
        remedy = "Open it on the Data page, or with cl.load."
        raise WrongPageError(f"The file is a saved analysis, not a table. {remedy}", "data")
    return "archive"
