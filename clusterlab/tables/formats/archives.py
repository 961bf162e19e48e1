"""Extract the single table from a compressed file, within the file size limit."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from compression import zstd
from pathlib import PurePosixPath
from typing import IO, Any

from clusterlab.runtime import limits
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list
from clusterlab.tables.formats.sources import translate_read_errors

COMPRESSION_MODULES: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip,
    rb"BZh\d1AY": bz2,
    rb"\xfd7zXZ": lzma,
    # A Zstandard frame, or the skippable frame that pzstd writes before it.
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd,
}
_NON_TABLE_PATTERN = (
    r"(?i)(?:.*/)?(?:\..*|(?:read_?me|licen[cs]e|codebook|citation|index$).*)|__MACOSX/.*"
    r"|.*(?:/|\.(?:pdf|docx?|md|rtf|names|png|jpe?g))"
)


def decompress_file(data: bytes) -> bytes:
    with translate_read_errors("compressed"), _open_archive(data) as file:
        content = file.read(limits.MAX_FILE_BYTES + 1)
    if len(content) > limits.MAX_FILE_BYTES:
        raise ClusterlabError(
            f"The file would unpack to more than the limit of {limits.MAX_FILE_BYTES // 10**6:,} "
            "MB. Save fewer rows or columns."
        )
    return content


def _open_archive(data: bytes) -> IO[bytes]:
    for signature, module in COMPRESSION_MODULES.items():
        if re.match(signature, data):
            return module.open(io.BytesIO(data))
    archive = zipfile.ZipFile(io.BytesIO(data))
    tables = [
        member
        for member in archive.infolist()
        if not re.fullmatch(_NON_TABLE_PATTERN, member.filename)
    ]
    if len(tables) != 1:
        names = format_list(PurePosixPath(member.filename).name for member in tables) or "no table"
        raise ClusterlabError(f"The archive holds {names}. Unpack it and open the table you want.")
    if tables[0].flag_bits & 1:
        raise ClusterlabError("The archive has a password. Unpack it and open the table inside.")
    return archive.open(tables[0])
