"""Servers that their operators have set up in other ways."""

import psycopg
import pytest

from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.requests import FitRequest
from denshare.service.access import LOCAL
from denshare.service.source import SourceService
from denshare.store.database import Database
from denshare.store.documents import CENTERS


def publish(source, rows, name, column):
    return source.fit(LOCAL, FitRequest(x=rows, columns=[column], name=name))


@pytest.mark.parametrize("level", ["local", "remote_write", "remote_apply"])
def test_a_level_of_commit_that_waits_for_the_disk_is_kept(postgres, level):
    url = f"{postgres.new_database()}?options=-csynchronous_commit%3D{level}"
    with Database(url) as database, database.writing() as connection:
        assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == level


def test_sql_ascii_holds_any_name(postgres, source_rows):
    with Database(postgres.new_database("SQL_ASCII")) as database:
        center = publish(source := SourceService(database), source_rows, "é血糖", "血糖")
        assert Center.from_json(source.export(LOCAL, "é血糖")).columns == center.columns == ["血糖"]
        with database.reading() as connection:
            assert CENTERS.entry(connection, "é血糖").columns == ["血糖"]


def test_an_empty_database_in_latin1_is_refused_untouched(postgres):
    with pytest.raises(InvalidInput, match=r"^database: its encoding, LATIN1, .* --encoding=UTF8 .*$"):
        Database(url := postgres.new_database("LATIN1"))
    with psycopg.connect(url) as connection:
        assert not connection.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'public'").fetchall()


def test_a_filled_database_in_latin1_opens_and_refuses_for_free_what_it_cannot_hold(postgres, source_rows, monkeypatch):
    with monkeypatch.context() as released:
        released.setattr("denshare.store.engines._PostgreSQL.check_new", lambda *_: None)
        Database(url := postgres.new_database("LATIN1")).close()
    with Database(url) as database:
        source = SourceService(database)
        for name, column in [("血糖", "a"), ("a", "血糖")]:
            with pytest.raises(InvalidInput, match="encoding lacks"):
                publish(source, source_rows, name, column)
        assert publish(source, source_rows, "é", "é").id == Center.from_json(source.export(LOCAL, "é")).id
        assert len(source.budget_of("default").releases) == 1
