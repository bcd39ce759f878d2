"""Two tables that differ by one record give `privacy/` rows that differ by that record, under the same text."""

import csv
import io
import random
from collections import Counter
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pytest

from denshare.cli.fitting import SourceFiles
from denshare.errors import InvalidInput
from denshare.formats.options import SourceInput
from denshare.formats.reading import FromRows
from denshare.source.fit import PreparedFit
from denshare.tables import layout, selection, streaming
from tests.tables.test_packed import parquet, workbook

NUMBERS = ["0.08", "0,08", "1,234", "1.234", "1 234", "<.01", "<  5", ">-3", "7", "1e3", "-999"]
WORDS = ["", "NA", "n/d", "pending", "(refused - on dialysis)", "mg/dL", "%", "level (g/L)", "level", "urea", "5 mg"]
MARKS = ["a;3", "a,3", "a\t3", "3|4", '"', '5"', "two\nlines", "Zoë", "# note", "Total", "Unit:", "F", "x\udcb5"]
STYLES = {
    "points": lambda pick: f"{pick.uniform(3, 9):.1f}",
    "commas": lambda pick: f"{pick.uniform(3, 9):.1f}".replace(".", ","),
    "whole": lambda pick: str(pick.randint(20, 90)),
    "thousandths": lambda pick: f"{pick.uniform(3, 9):.3f}",
    "censored": lambda pick: pick.choice(["<.01", "<.02"]),
    "sparse": lambda pick: pick.choice(["", "NA", "5"]),
}
GROUPS = ["F", "a\u00a0b"]


@dataclass(frozen=True)
class Case:
    head: list
    records: list
    """Each is a list of rows. A long table's have several."""
    options: dict
    kind: str
    delimiter: str
    files: int


def wide_case(pick):
    names = pick.choice([["patient", "sex", "level", "urea"], ["patient", "level"], ["level", "urea"], ["level"]])
    names = [*names, "unit"] if pick.random() < 0.2 else names
    styles = [pick.choice(list(STYLES.values())) for _ in range(2)]
    label = pick.choice([lambda: f"P{pick.randint(10, 999)}", lambda: "".join(pick.choices("abcdefg", k=6))])
    cells = {"patient": label, "sex": lambda: pick.choice(GROUPS), "unit": lambda: "µmol/L"}
    cells |= {"level": lambda: styles[0](pick), "urea": lambda: styles[1](pick)}
    heading = pick.choice(["level", "level", "level (µmol/L)", "level (scoops/L)", "level, µmol/L"])
    head = [[heading if name == "level" else name for name in names]]
    head = pick.choice([[], [], [], [["Export"], []], [["Ward 3, 2024"]]]) + head
    head += [[{"level": "µmol/L", "urea": "fL"}.get(name, "") for name in names]] * (pick.random() < 0.2)
    options = pick.choice([{}, {"columns": ["level"]}, {"all_columns": True}, {"all_columns": True}])
    options |= pick.choice([{}, {"by": {"sex": GROUPS}}, {"where": {"sex": "F"}}]) if "sex" in names else {}
    options |= {"person": "patient"} if "patient" in names and pick.random() < 0.3 else {}
    if pick.random() < 0.15:
        head, options = [], {"columns": [f"level=column{names.index('level') + 1}"]}
    return head, lambda: [[cells[name]() for name in names]], options


def long_case(pick):
    tests, style, samples = ["level", "urea", "other"], pick.choice(list(STYLES.values())), iter(range(100, 200))

    def record():
        sample, sex = f"S{next(samples)}", pick.choice(GROUPS)
        return [[sample, sex, test, style(pick), "µmol/L"] for test in tests if pick.random() < 0.9]

    roles = {"name": "test", "value": "result", "id": "sample"} | pick.choice([{}, {"unit": "unit"}])
    options = {"long": roles, "columns": tests[: pick.randint(1, 2)]} | pick.choice([{}, {"by": {"sex": GROUPS}}])
    return [["sample", "sex", "test", "result", "unit"]], record, options


def neighbours(seed):
    """A table, and then the same with one more record, each time another."""
    pick = random.Random(seed)
    is_long = seed % 4 == 0
    head, record, options = (long_case if is_long else wide_case)(pick)
    options |= {"missing": ["n/d", "pending"]} if pick.random() < 0.4 else {}
    kind = pick.choice(["csv", "csv", "csv", "xlsx", "parquet" if head else "csv"])
    records = [record() for _ in range(pick.randint(8, 14))]
    case = Case(head, records, options, kind, pick.choice(",,;\t"), pick.choice([1, 1, 3]))

    def odd():
        share, cells = pick.choice([0, 0.3, 0.6, 1]), pick.choice([NUMBERS, WORDS, NUMBERS + WORDS + MARKS])
        rows = [[pick.choice(cells) if pick.random() < share else cell for cell in row] for row in record()]
        return [[rows[0][0].strip('"') or "S0", *row[1:]] for row in rows] if is_long else rows

    at = pick.choice([0, 0, len(records), pick.randrange(len(records))])
    added = [own for own in (odd(), odd(), odd()) if not is_a_row_of_units(own)]
    return case, *(replace(case, records=[*records[:at], own, *records[at:]]) for own in added)


def is_a_row_of_units(rows):
    """With no id and nothing but a unit or two, it is one, whoever wrote it."""
    cells = [cell for row in rows for cell in row]
    is_bare = rows and (rows[0][0] in ("", "NA", "Unit:") or layout.looks_like_unit(rows[0][0]))
    return is_bare and bool({"mg/dL", "%", "µmol/L"} & set(cells))


def saved(case, rows):
    if case.kind == "xlsx":
        return workbook(Data=[[cell.replace("\udcb5", "µ") for cell in row] for row in case.head + rows])
    if case.kind == "parquet":
        names = next(row for row in case.head if len(row) == len(rows[0]) and row[0] not in ("Export", "Ward 3, 2024"))
        columns = ([cell.replace("\udcb5", "µ") for cell in column] for column in zip(*rows, strict=True))
        return parquet(dict(zip(names, columns, strict=True)), row_group_size=4)
    text = io.StringIO()
    if case.delimiter == ";":  # as a program writes that knows no quotes
        text.writelines(";".join(row).replace("\n", " ") + "\n" for row in case.head + rows)
    else:
        csv.writer(text, delimiter=case.delimiter).writerows(case.head + rows)
    return text.getvalue().encode(errors="surrogateescape")


def handed_over(case, folder):
    """The columns that hold a result, and the rows that a curator would get. None for a refusal."""
    parts = [[] for _ in range(case.files)]
    for record in case.records:
        for row in record:  # a row's file follows from the row alone, and a long table's from its test
            parts[len(row[2] if "long" in case.options else "".join(row)) % 4 % case.files].append(row)
    paths = [folder / f"{at}.{case.kind}" for at, rows in enumerate(parts) if rows]
    for path, rows in zip(paths, filter(None, parts), strict=True):
        path.write_bytes(saved(case, rows))
    found = []

    def capture(x, **options):
        fit = PreparedFit.of(SourceInput.checked({"x": x, **options}))
        width, start, rows = len(fit.columns), bool(fit.options.groups), Counter()
        for partition in fit.rows.partitions(1000):
            for batch in [partition] if isinstance(partition, np.ndarray) else partition:
                padded = np.pad(batch, [(0, 0), (0, start + 2 * width - batch.shape[1])])  # exact cells have no sides
                rows.update(map(tuple, np.nan_to_num(padded, nan=-1.5e30).tolist()))
        filled = {at for at in range(width) if sum(n for row, n in rows.items() if row[start + at] > -1e30) > 1}
        found.append((fit.columns, filled, rows))
        return FromRows()

    names = [str(folder / f"0.{case.kind}*")] if case.files == 1 and case.kind == "parquet" else list(map(str, paths))
    try:
        SourceFiles(names, {}, None, are_sent=False)._given_to(capture, case.options)
    except InvalidInput:
        return None
    return found[0]


def leak_between(one, other, may_lose):
    (columns, filled, rows), (others, also_filled, other_rows) = one, other
    # A column of one result is never released, and nor is a unit that was read from it.
    texts = [
        [(column.name, column.unit if at in filled | also_filled else None) for at, column in enumerate(own)]
        for own in (columns, others)
    ]
    if texts[0] != texts[1]:
        return f"the text differs: {texts}"
    lost, gained = (rows - other_rows).total(), (other_rows - rows).total()
    return f"{lost} rows were lost and {gained} gained" if lost > may_lose or gained > 1 else None


def leaks_in(seeds, folder, compared):
    for seed in seeds:
        cases = neighbours(seed)
        found = [handed_over(case, folder) for case in cases]
        for one, other in combinations(range(len(cases)), 2):
            if found[one] and found[other]:
                case = cases[0]
                compared[case.kind, "long" in case.options, case.files] += 1
                if leak := leak_between(found[one], found[other], may_lose=one > 0):
                    yield f"seed {seed}: {leak}"


SEEDS = range(240)


def test_one_record_changes_nothing_but_itself(tmp_path):
    compared = Counter()
    assert list(leaks_in(SEEDS, tmp_path, compared)) == []
    assert len(compared) == 12
    assert compared.total() > len(SEEDS)  # so it does not pass by refusing everything


@pytest.mark.parametrize(
    ("module", "name", "leak"),
    [
        (selection, "_RESULT_OR_FORMULA", r"^<?[0-9]"),
        (streaming, "joins_by_id", lambda *_: False),
        (layout, "_shows_units", lambda row, *_: any(map(layout.looks_like_unit, row))),
    ],
    ids=["a column that one result revives", "a record in several files", "a first record taken for units"],
)
def test_a_planted_leak_is_found(module, name, leak, tmp_path, monkeypatch):
    monkeypatch.setattr(module, name, leak)
    assert next(leaks_in(SEEDS, tmp_path, Counter()), None)
