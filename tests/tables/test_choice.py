"""Which columns a source shares, and which of a target's match a center's."""

import pandas as pd
import pytest

from denshare.errors import InvalidInput
from denshare.formats.options import SourceInput, TargetInput
from denshare.intake import observed
from denshare.tables import read_table


def source_selection(table, columns, person, y):
    return observed(SourceInput(x=table, columns=columns, person=person, y=y))


def target_selection(table, known, columns, y):
    return observed(TargetInput(x=table, columns=columns, y=y), known)


def shared(text, columns=None, person=None):
    file = source_selection(read_table(text.encode()), columns, person, None)
    return dict(zip(file.names, file.exact.T.tolist(), strict=True))


def matched(text, known, columns=None):
    file = target_selection(read_table(text.encode()), known, columns, None)
    return dict(zip(file.names, file.exact.T.tolist(), strict=True))


def test_a_source_need_not_name_its_only_measurement():
    assert shared("Lab export\nward,day,Na\nA,2024-01-02,140\n") == {"Na": [140]}
    assert shared("id,level\n1,5\n", person="ID") == {"level": [5]}


@pytest.mark.parametrize(
    "text",
    [
        "id,level\n1,5\n2,6\n",
        "patient_id,ward\n1,A\n2,B\n",
        "level,age\n5 mg,40\n6 mg,50\n",
        "note,level\n" + "fine,5\n" * 2000 + "7,5\n",
        "Smith,5\nJones,6\n",
        "Smith,NA\nJones,refused\nLi,6\n",
        "A,refused\nB,5\nA,6\n",
        "5 mg\n6\n7\n",
        "level\nrefused\n6\n",
    ],
    ids=lambda text: text[:25],
)
def test_a_source_is_asked_whenever_a_row_or_an_id_could_decide(text):
    with pytest.raises(InvalidInput, match=r"^columns: "):
        shared(text)


def test_a_file_with_no_header_keeps_its_first_row():
    assert shared("5.5\n6\n") == {"x1": [5.5, 6]}
    assert shared("1,5\n2,16\n", ["age", "level"]) == {"age": [1, 2], "level": [5, 16]}
    assert shared(",Smith,5\n,Jones,6\n", ["level=column3"]) == {"level": [5, 6]}
    assert matched("1,15\n", ["age", "level"]) == {"age": [1], "level": [15]}


def test_a_targets_columns_match_by_name_in_any_order_or_spelling():
    text = "id,AIR TIME,dest,Delay\n1,90,LAX,5\n"
    assert list(matched(text, ["delay", "air_time"]).items()) == [("delay", [5]), ("air_time", [90])]
    assert matched(text, ["delay", "distance"]) == {"delay": [5]}
    assert matched(text, ["delay", "air_time"], ["Air_Time"]) == {"air_time": [90]}


def test_another_name_is_refused_with_the_mapping_that_works():
    for columns in (None, ["Glc"]):
        with pytest.raises(InvalidInput, match="glucose=Glc"):
            matched("id,Glc\n1,90\n", ["glucose"], columns)
    assert matched("id,Glc\n1,90\n", ["glucose"], ["glucose=Glc"]) == {"glucose": [90]}


def test_a_heading_in_another_encoding_is_published_as_it_was_written():
    table = read_table("Größe\n170\n".encode("cp1252"), encoding="cp1252")
    assert source_selection(table, None, None, None).names == ["Größe"]


def test_text_that_is_declared_missing_is_never_published_as_a_name():
    with pytest.raises(InvalidInput, match=r"^columns: "):
        observed(SourceInput(x=read_table(b"refused\n5\n6\n"), missing=["Refused"]))


def test_one_cell_of_text_takes_no_column_of_a_frame_out_of_a_center():
    frame = pd.DataFrame({"ward": list("ABC"), "age": [30, 40, 50], "level": ["5", "6", "pending"]})
    with pytest.raises(InvalidInput, match="'level' holds mostly numbers"):
        source_selection(frame, None, None, None)
