"""Every notice has one sentence, and every sentence a notice."""

import ast
import pickle
import tomllib
from collections import Counter
from pathlib import Path
from string import Formatter

import pytest

import denshare
from denshare import errors
from denshare.notices import Notice, Vocabulary, sentences

PACKAGE = Path(denshare.__file__).parent
MAKERS = {"Notice.of", "adding", *(name for name, kind in vars(errors).items() if hasattr(kind, "worded"))} - {"Notice"}
NODES = [node for file in PACKAGE.rglob("*.py") for node in ast.walk(ast.parse(file.read_text()))]
CALLS = [node for node in NODES if isinstance(node, ast.Call) and ast.unparse(node.func) in MAKERS and node.args]


def test_no_sentence_is_written_where_it_is_raised_and_each_gets_the_values_that_it_needs():
    faults = []
    for call in CALLS:
        code, given = call.args[0], {keyword.arg for keyword in call.keywords}
        if isinstance(code, ast.JoinedStr) and " " in ast.unparse(code):
            faults.append(ast.unparse(call))
        elif isinstance(code, ast.Constant) and None not in given:
            given |= {"place"} if given & {"rows", "column"} else set()
            needed = {name for _, name, _, _ in Formatter().parse(sentences().get(code.value, "{absent}")) if name}
            faults += [ast.unparse(call)] * any(name not in given and name[0] != "@" for name in needed)
    assert not faults


def test_each_code_is_worded_once_and_used():
    files = (PACKAGE / "present" / "sentences").iterdir()
    counts = Counter(code for file in files for code in tomllib.loads(file.read_text("utf-8")))
    assert max(counts.values()) == 1
    assert counts.keys() - {node.value for node in NODES if isinstance(node, ast.Constant)} == set()


def test_a_front_end_names_its_own_controls_and_a_users_text_stays_text():
    notice = Notice.of("outside_bounds", field="x", column="{@bounds} `mu`", rows=range(1, 500))
    said = notice.worded(Vocabulary(field=str.upper, term=lambda term: f"<{term}>"))
    assert said.startswith("X: rows 1, 2, 3, 4, 5 and more, column '{@bounds} `mu`': outside")
    assert "give wider <bounds>" in said
    assert len(notice.rows) == 100


def test_an_error_keeps_its_notices_on_its_way_from_a_worker():
    with pytest.raises(errors.NotFound) as raised, errors.adding("stays_spent"):
        raise errors.NotFound("no_such_version", kind="model", version=3)
    arrived = pickle.loads(pickle.dumps(raised.value))
    assert [notice.code for notice in arrived.notices] == ["no_such_version", "stays_spent"]
    assert str(arrived) == "that model has no such version; the newest is 3. The epsilon of this fit stays spent"
