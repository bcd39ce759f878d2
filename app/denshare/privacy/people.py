"""People with several rows: bounding how many of each one's are tallied.

Every row draws a random lot, and each person keeps the rows with their lowest lots, whatever rows other people have.
"""

import hashlib
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from denshare.density import Floats, Indices
from denshare.privacy.partitions import Map

_BUCKET_ROWS = 4_000_000  # settled at once, in about 300 MB


class Ids(NamedTuple):
    """Identities as UTF-8 text, laid end to end. None is empty."""

    text: NDArray[np.uint8]
    lengths: Indices


class PartitionWithIds(Protocol):
    """A partition that also knows whose its rows are."""

    def __iter__(self) -> Iterator[Floats]: ...

    def ids(self) -> Iterable[Ids]:
        """One for each row, in the rows' order."""


def lots() -> np.random.Generator:
    return np.random.default_rng()


def capped(people: Indices, most: int) -> NDArray[np.bool_]:
    """At most `most` of each person's rows, chosen evenly at random."""
    return _winners(people, lots().random(len(people)), most)


def capped_parts(
    parts: Sequence[PartitionWithIds], sizes: Sequence[int], most: int, map: Map
) -> list[Iterable[Floats]]:
    """The same for people whose rows lie in any of `parts`, which hold `sizes` rows.

    People fall into buckets by a hash of their id. One pass settles one bucket, and leaves only a bit for each row.
    """
    secret, buckets = secrets.token_bytes(32), 1 + sum(sizes) // _BUCKET_ROWS
    masks = [np.zeros((size + 7) // 8, dtype=np.uint8) for size in sizes]
    for bucket in range(buckets):
        found = map(_Draw(secret, bucket, buckets, most), list(enumerate(parts)))
        people, lots, positions = zip(*found, strict=True)
        won = _winners(np.concatenate(people), np.concatenate(lots), most)
        won_by_part = np.split(won, np.cumsum([len(rows) for rows in positions])[:-1])
        for mask, rows, is_kept in zip(masks, positions, won_by_part, strict=True):
            bits = np.unpackbits(mask)
            bits[rows[is_kept]] = 1
            mask[:] = np.packbits(bits)
    return [_Masked(part, mask) for part, mask in zip(parts, masks, strict=True)]


def _winners(people: NDArray[np.integer], lots: Floats, most: int) -> NDArray[np.bool_]:
    order = np.lexsort((lots, people))
    owners, won = people[order], np.ones(len(people), dtype=bool)
    won[order[most:]] = owners[most:] != owners[:-most]
    return won


def _hashed(ids: Ids, secret: bytes) -> NDArray[np.uint64]:
    """The sum of (byte + 1) times a secret random word for its place, modulo 2^64.

    Two ids differ by at most 2^8 at some place, so they share a hash with probability at most 2^-56.
    """
    words = np.frombuffer(hashlib.shake_256(secret).digest(8 * int(ids.lengths.max(initial=0))), dtype="<u8")
    starts = ids.lengths.cumsum() - ids.lengths
    terms = words[np.arange(len(ids.text)) - starts.repeat(ids.lengths)]
    terms *= ids.text + np.uint16(1)
    return np.add.reduceat(terms, starts)


@dataclass(frozen=True, eq=False, repr=False)
class _Draw:
    """A pure function from a numbered part to the hash, lot and position of each row that may win in one bucket."""

    secret: bytes
    bucket: int
    buckets: int
    most: int

    def __call__(self, numbered: tuple[int, PartitionWithIds]) -> tuple[NDArray[np.uint64], Floats, Indices]:
        number, part = numbered
        hashes, places, start = [np.empty(0, np.uint64)], [np.empty(0, np.intp)], 0
        for ids in part.ids():
            batch = _hashed(ids, self.secret)
            inside = np.flatnonzero((batch >> 32) % self.buckets == self.bucket)
            hashes.append(batch[inside])
            places.append(start + inside)
            start += len(batch)
        people, positions = np.concatenate(hashes), np.concatenate(places)
        lots = np.random.default_rng([int.from_bytes(self.secret), self.bucket, number]).random(len(people))
        # A row that loses here would lose overall, and dropping it keeps one very common id from filling memory.
        won = _winners(people, lots, self.most)
        return people[won], lots[won], positions[won]


@dataclass(frozen=True, eq=False, repr=False)
class _Masked:
    part: PartitionWithIds
    mask: NDArray[np.uint8]

    def __iter__(self) -> Iterator[Floats]:
        kept, start = np.unpackbits(self.mask).view(bool), 0
        for batch in self.part:
            yield batch.compress(kept[start : start + len(batch)], axis=0)
            start += len(batch)
