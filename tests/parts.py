"""Rows in several files, and their tallies with no noise."""

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from denshare.formats.options import ReadOptions, SourceInput
from denshare.privacy.cells import GroupSizes, Histograms, InOneGroup
from denshare.privacy.curator import Curator
from denshare.privacy.partitions import in_threads
from denshare.tables import streaming

COUNT = InOneGroup(GroupSizes(1))


def histograms(edges, width=1):
    """Of the listed columns, with a bin below the first edge and one above the last."""
    whole = {at: np.r_[-np.inf, own, np.inf] for at, own in edges.items()}
    return InOneGroup(Histograms(width, whole, dict.fromkeys(edges, 1), kinds=False))


def write(path, group_rows=None, **columns):
    pq.write_table(pa.table(columns), path, row_group_size=group_rows)


def checked(folder, *names, columns=("x",), person=None, map=in_threads):
    options = SourceInput(x=None, columns=list(columns), person=person)
    [found] = map(partial(streaming.find, options, ReadOptions(), Path(folder)), [names or ["*"]])
    return streaming.check(found, map)


def exact_tally(tally, partitions, width=1, sampling=1.0, map=in_threads):
    curator = Curator(partitions, width, 1, noise=lambda totals, scale: totals, map=map)
    return curator.measure(tally, 0.5, sampling).values.tolist()
