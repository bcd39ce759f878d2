"""A text file's bytes into text."""

import json
import re

import charset_normalizer

from denshare.errors import InvalidInput
from denshare.notices import Notice
from denshare.tables.layout import Options

# With cp1250 among them, two in five small Western files are taken for it.
_GUESSED = ["cp1252", "cp1251", "latin_1"]


def decoded(content: bytes, options: Options) -> tuple[str, str, list[Notice]]:
    """The text, its encoding, and any warning. A guess rests on every row, so only a target makes one."""
    marked = json.detect_encoding(content)  # UTF-8, unless a byte order mark shows otherwise
    encoding = options.encoding if options.encoding and marked == "utf-8" else marked
    if encoding.startswith("utf-8") and re.match(rb"[^\r\n]*\0", content):
        raise InvalidInput("not_a_table")
    try:
        return content.decode(encoding).removeprefix("\ufeff"), encoding, []
    except LookupError:
        refusal = InvalidInput("no_such_encoding", field="encoding")
    except UnicodeDecodeError as error:  # it holds the file, so nothing is raised in here
        line = len((content[: error.start] + b".").splitlines())
        refusal = InvalidInput("not_in_encoding", line=line, encoding=encoding.upper().removesuffix("-SIG"))
    if options.private or options.encoding or encoding != "utf-8":
        raise refusal
    # No table is like prose, so none is rejected as a mess.
    if not (guess := charset_normalizer.from_bytes(content, threshold=float("inf"), cp_isolation=_GUESSED).best()):
        raise refusal
    encoding = guess.encoding.replace("_", "-")
    return str(guess), encoding, [Notice.of("encoding_guessed", encoding=encoding)]
