"""Who an id stands for, told from that cell alone.

Two people who are merged share one limit on rows, but one who is split has two. So spellings that a program could have
made of one id are merged, and an id that has lost digits or letters is refused.
"""

from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from string import ascii_letters, digits
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from denshare.data.observations import NOBODY
from denshare.density import Indices
from denshare.errors import InvalidInput

_BATCH_ROWS = 2**16
_SURE_DIGITS = 15  # a spreadsheet keeps no more

# A fault stands in for its id until the row is known. No identity starts with the mark.
_FAULT = "\N{REPLACEMENT CHARACTER}"
_ROUNDED, _GARBLED, _UNUSABLE = (_FAULT + name for name in ("rounded", "garbled", "unusable"))
_FAULTS = {_ROUNDED: "id_rounded", _GARBLED: "id_garbled", _UNUSABLE: "id_unusable"}

_PLAIN = digits + ascii_letters + "-_.,+/@:#"
_SPACE = " \t\n\r\v\f\0"
_TEXT_BYTES = (  # well-formed UTF-8 with no control codes, except for padding
    r"^([\t\n\r -~]|[\xc2-\xdf][\x80-\xbf]|(\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef][\x80-\xbf]|\xed[\x80-\x9f])[\x80-\xbf]"
    r"|(\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2})+\x00*$|^$"
)
_MAYBE_TEXT_IN_HEX = r"^([2-7].|0[9ad]|[c-f].([89ab].)+)+(00)*$"
_LOST_LETTERS = r"\x{fffd}|\pL\?|\?\pL|[\x01-\x08\x0e-\x1f\x7f-\x9f]|[ÂÃ][\xa0-\xbf]"
_UUID = r"^(urn:uuid:|\{)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?$"
_SCIENTIFIC = r"^[-+]?[0-9]([.,][0-9]+e[-+]?[0-9]{1,3}|e[-+][0-9]{1,3}|e[0-9]|e1[0-4])$"
_GROUPED = r"^-?[1-9][0-9]{0,2}((,[0-9]{3})+|(\.[0-9]{3})+|(['\x{2019}][0-9]{3})+)$"
_DOUBTFUL_NUMBER = (
    r"^[-+]?([1-9][0-9]{0,2}[.,][0-9]{2}0"  # 7.000 is seven, or seven thousand
    rf"|0*[1-9][0-9]{{{_SURE_DIGITS},}}[.,][0-9]*|[0-9]*[.,][0-9]{{6,}}[1-9]0*)$"  # these were floats
)


def identities(ids: pa.ChunkedArray, row_numbers: Indices | None = None) -> pa.ChunkedArray:
    """Text that is equal for ids of one person, and null where there is no id. An integer's is its digits.

    >>> identities(pa.chunked_array([["007", "7,0", " A7", "1.2345678901e+10", ""]])).to_pylist()
    ['7', '7', 'a7', '12345678901', None]
    """
    batches = []
    for start in range(0, len(ids), _BATCH_ROWS):
        text = _identities(ids[start : start + _BATCH_ROWS].combine_chunks())
        if (at := pc.index(pc.starts_with(text, _FAULT), True).as_py()) >= 0:
            row = start + at + 1 if row_numbers is None else row_numbers[start + at]
            raise InvalidInput(_FAULTS[text[at].as_py()], field="person", rows=[row])
        batches.append(_unless(text, pc.equal(text, ""), None))
    return pa.chunked_array(batches, pa.string())


def numbered(person: Any, count: int) -> Indices:
    """A number for each of `count` rows, the same for rows of one person. Every row must have an id."""
    is_arrow = isinstance(person, pa.Array | pa.ChunkedArray)
    # Without a type of its own, numpy would convert each id by what the others are.
    ids = person if is_arrow else np.asarray(person, dtype=None if hasattr(person, "dtype") else object)
    if ((len(ids),) if is_arrow else ids.shape) != (count,):
        raise InvalidInput("one_id_a_row", field="person")
    if not is_arrow and ids.dtype.kind in "iu":  # no two integers are one person
        return np.unique(ids, return_inverse=True)[1]
    column = ids if is_arrow else as_column(ids)
    people = identities(pa.chunked_array([column]) if isinstance(column, pa.Array) else column)
    if people.null_count:
        raise InvalidInput("id_unusable", field="person", rows=[pc.index(people.is_null(), True).as_py() + 1])
    return numbers_of(people)


def numbers_of(people: pa.ChunkedArray) -> Indices:
    """The same for `identities`, where a row may have none."""
    codes = pa.chunked_array([chunk.indices for chunk in people.dictionary_encode().chunks], pa.int32())
    return np.asarray(codes.fill_null(NOBODY), dtype=np.intp)


def as_column(ids: NDArray[Any]) -> pa.ChunkedArray:
    """Python's values, each converted by its own type. Arrow would convert them by what the others are."""
    if ids.dtype.kind in "iufmM":
        return pa.chunked_array([ids])
    batches = (ids[start : start + _BATCH_ROWS].tolist() for start in range(0, len(ids), _BATCH_ROWS))
    return pa.chunked_array(map(_as_array, batches), pa.string())


def is_text(content: pa.Array) -> pa.Array:
    """Which of some byte strings spell text."""
    return pc.match_substring_regex(content, _TEXT_BYTES)


def _as_array(labels: list[Any]) -> pa.Array:
    if set(map(type, labels)) == {str}:
        with suppress(UnicodeError):
            return pa.array(labels, pa.string())
    return _decoded(pa.array([_as_bytes(label) for label in labels], pa.binary()))


def _as_bytes(label: Any) -> bytes | None:
    if isinstance(label, str):  # 16 bytes could pass for a UUID, and the space is trimmed
        content = label.encode(errors="surrogatepass")
        return content + b" " if len(content) == 16 else content
    if label is None or isinstance(label, bytes):
        return label
    if isinstance(label, int | np.integer | UUID) and not isinstance(label, bool | np.timedelta64):
        return str(label).encode()
    if isinstance(label, float | np.floating) and label.is_integer():
        return (str(int(label)) if abs(int(label)) < _exact_below(type(label)) else _ROUNDED).encode()
    if isinstance(label, Decimal) and label.is_finite() and label == label.to_integral_value():
        return f"{label.to_integral_value():f}".encode()
    return _UNUSABLE.encode()


def _exact_below(kind: Any) -> int:
    return int(min(10**_SURE_DIGITS, 2 ** (np.finfo(kind).nmant + 1)))


def _identities(ids: pa.Array) -> pa.Array:
    kind = ids.type
    if pa.types.is_dictionary(kind):
        return _identities(ids.dictionary_decode())
    if isinstance(kind, pa.BaseExtensionType):
        return _identities(ids.storage)
    if pa.types.is_integer(kind) or pa.types.is_null(kind):
        return ids.cast(pa.string())
    if pa.types.is_floating(kind):
        return _of_floats(ids.to_numpy(zero_copy_only=False))
    if pa.types.is_decimal(kind):  # its digits are exact, so the zeros that its scale adds leave no doubt
        text = ids.cast(pa.string())
        return _of_text(_sub(_sub(text, r"^0E.*", "0"), r"\.0*$|(\.\d*[1-9])0+$", r"\1") if kind.scale else text)
    if "string" in str(kind) and not pa.types.is_nested(kind):
        return _of_text(ids.cast(pa.string()))
    if "binary" in str(kind) and not pa.types.is_nested(kind):
        return _of_text(_decoded(ids.cast(pa.binary())))
    return pc.if_else(ids.is_valid(), _UNUSABLE, None)


def _of_floats(numbers: NDArray[np.floating]) -> pa.Array:
    """A fraction has no one spelling: 1.1 in 32 bits is 1.100000023841858 in 64."""
    is_exact = (np.abs(numbers) < _exact_below(numbers.dtype)) & (numbers == np.trunc(numbers))
    text = pa.array(np.where(is_exact, numbers, 0).astype(np.int64), mask=np.isnan(numbers)).cast(pa.string())
    return _unless(text, pa.array(~is_exact & ~np.isnan(numbers)), _ROUNDED)


def _decoded(content: pa.Array) -> pa.Array:
    """Sixteen bytes that spell no text are a UUID. Others could be text in any encoding."""

    def spelled(raw: pa.Array) -> pa.Array:
        return pa.array([(cell.hex() if len(cell) == 16 else _GARBLED).encode() for cell in raw.to_pylist()])

    def legible(sixteen: pa.Array) -> pa.Array:  # one random UUID in some millions spells text with a question mark
        return _where(sixteen, _matches(sixteen.cast(pa.string()), _LOST_LETTERS), spelled)

    content = _where(content, pc.invert(is_text(content)), spelled)
    return _where(content, pc.equal(pc.binary_length(content), 16), legible).cast(pa.string())


def _of_text(text: pa.Array) -> pa.Array:
    def as_its_bytes(hexes: pa.Array) -> pa.Array:
        return _respelled(_decoded(pa.array([bytes.fromhex(cell) for cell in hexes.to_pylist()])))

    def as_uuids(long: pa.Array) -> pa.Array:
        """Now and then a UUID's bytes spell text, and then its digits must go the same way."""
        return _where(long, pc.and_(_only(long, digits + "abcdef"), _matches(long, _MAYBE_TEXT_IN_HEX)), as_its_bytes)

    text = _respelled(text)
    return _where(text, pc.equal(pc.binary_length(text), 32), as_uuids)


def _respelled(text: pa.Array) -> pa.Array:
    """Patterns are slow, so each step sees only the ids that it could change."""
    text = pc.ascii_lower(_where(text, pc.invert(_only(text, _PLAIN)), _cleaned))
    text = _where(text, pc.greater_equal(pc.binary_length(text), 36), _without_uuid_marks)
    is_whole = pc.ascii_is_decimal(text)
    text = _where(text, pc.and_not(_only(text, digits + "+-.,'\u2019e"), is_whole), _as_numbers)
    return _where(text, is_whole, lambda whole: pc.ascii_lpad(pc.ascii_ltrim(whole, "0"), 1, "0"))


def _cleaned(text: pa.Array) -> pa.Array:
    def folded(foreign: pa.Array) -> pa.Array:
        bare = _sub(pc.utf8_normalize(foreign, "NFKD"), r"[\x{300}-\x{36f}\p{Cf}\pZ]", "")
        lower = pc.utf8_lower(pc.utf8_upper(bare))  # by way of capitals, since some have two small forms
        return _sub(pc.replace_substring(lower, "ß", "ss"), r"[\x{2010}-\x{2015}\x{2212}]", "-")

    def cleaned(legible: pa.Array) -> pa.Array:
        legible = _where(legible, pc.invert(pc.string_is_ascii(legible)), folded)
        # Spreadsheets are told that a cell is text with '007 or ="007".
        bare = pc.ascii_rtrim(pc.ascii_ltrim(legible, _SPACE + "='\""), _SPACE + "'\"")
        return _where(bare, pc.invert(_only(bare, _PLAIN)), lambda spaced: _sub(spaced, r"[\s\v\x00]+", ""))

    is_fault = pc.is_in(text, pa.array([_ROUNDED, _UNUSABLE]))
    is_lost = _matches(text, _LOST_LETTERS)
    return _where(_unless(text, pc.and_not(is_lost, is_fault), _GARBLED), pc.invert(is_lost), cleaned)


def _without_uuid_marks(text: pa.Array) -> pa.Array:
    def bare(uuids: pa.Array) -> pa.Array:
        return pc.utf8_slice_codeunits(pc.replace_substring(pc.ascii_rtrim(uuids, "}"), "-", ""), -32)

    return _where(text, _matches(text, _UUID), bare)


def _as_numbers(text: pa.Array) -> pa.Array:
    def ungrouped(grouped: pa.Array) -> pa.Array:
        return _sub(grouped, r"[^-0-9]", "")

    def shortest(number: pa.Array) -> pa.Array:
        number = pc.ascii_ltrim(pc.replace_substring(pc.replace_substring(number, ",", "."), "+", ""), "0")
        number = _where(number, pc.starts_with(number, "-0"), lambda signed: _sub(signed, r"^-0+", "-"))
        number = _where(number, pc.match_substring(number, "."), lambda part: pc.ascii_rtrim(part, "0"))
        number = pc.ascii_rtrim(number, ".")
        number = _unless(number, _only(number, "-"), "0")
        return _where(number, _matches(number, _GROUPED), ungrouped)  # 1.2340 is 1.234, which may be 1234

    def respelled(rest: pa.Array) -> pa.Array:
        rest = _unless(rest, _matches(rest, _DOUBTFUL_NUMBER), _ROUNDED)
        rest = _where(rest, _matches(rest, _SCIENTIFIC), _expanded)
        rest = _where(rest, _matches(rest, r"^[-0-9]+([.,'\x{2019}][0-9]{3})+[.,](0|00|0000+)$"), _without_fraction)
        rest = _where(rest, _matches(rest, _GROUPED), ungrouped)
        return _where(rest, _matches(rest, r"^[-+]?([0-9]+[.,]?|[0-9]*[.,][0-9]+)$"), shortest)

    is_usual = _matches(text, rf"^[1-9][0-9]{{0,{_SURE_DIGITS - 1}}}[.,](0|00|0000+)$")
    return _where(_where(text, is_usual, _without_fraction), pc.invert(is_usual), respelled)


def _without_fraction(text: pa.Array) -> pa.Array:
    return pc.ascii_rtrim(pc.ascii_rtrim(text, "0"), ".,")


def _expanded(text: pa.Array) -> pa.Array:
    """1.23457e+11 stands for a million ids. R's 1e+05 is let through, since no program rounds so few digits."""
    numbers = np.asarray(pc.replace_substring(text, ",", ".").cast(pa.float64()))
    mantissa = pc.list_element(pc.split_pattern(pc.ascii_ltrim(text, "+-"), "e"), 0)
    shown = np.maximum(np.asarray(pc.binary_length(mantissa)) - 1, 1)
    is_short = np.abs(numbers) >= 10.0 ** np.minimum(shown, _SURE_DIGITS)
    is_lost = is_short & ~np.asarray(_matches(text, r"^[-+]?[0-9]e(\+0*[0-5]|[0-9]+)$"))
    return _unless(_of_floats(numbers), pa.array(is_lost), _ROUNDED)


def _where(values: pa.Array, mask: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    if not mask.true_count:
        return values
    if mask.true_count == len(mask):
        return change(values)
    mask = mask.fill_null(False)
    return pc.replace_with_mask(values, mask, change(values.filter(mask)))


def _unless(text: pa.Array, mask: pa.Array, instead: str | None) -> pa.Array:
    return pc.if_else(mask, pa.scalar(instead, pa.string()), text) if mask.true_count else text


def _only(text: pa.Array, characters: str) -> pa.Array:
    return pc.equal(pc.binary_length(pc.ascii_ltrim(text, characters)), 0)


def _matches(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, pattern)


def _sub(text: pa.Array, pattern: str, replacement: str) -> pa.Array:
    return pc.replace_substring_regex(text, pattern, replacement)
