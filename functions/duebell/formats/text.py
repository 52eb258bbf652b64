"""A file's bytes as text."""

from charset_normalizer import from_bytes

from duebell.formats.rows import FileError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # Excel's "CSV UTF-8", "Unicode Text" and "CSV"


def text_of(content: bytes) -> str:
    if (decoded := from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()) is None:
        raise FileError("is not text that duebell can read; save it as UTF-8")
    return str(decoded)
