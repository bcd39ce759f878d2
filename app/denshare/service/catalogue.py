"""What is stored, as someone who browses it needs to know it: its versions, and which names are free."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from denshare.formats.records import Dated, Versioned
from denshare.store.database import Database
from denshare.store.documents import Documents

_COLUMNS_IN_A_NAME, _LONGEST_NAME = 3, 60


@dataclass(frozen=True)
class Catalogue:
    database: Database
    documents: Documents

    def listed(self, after: str, limit: int, among: Collection[str] | None = None) -> list[Versioned]:
        with self.database.reading() as connection:
            newest = self.documents.newest(connection, after, limit, among)
            versions: dict[str, list[Dated]] = {entry.name: [] for entry in newest}
            for entry in self.documents.versions(connection, list(versions)):
                versions[entry.name].append(Dated.model_validate(entry))
        return [Versioned(**vars(entry), versions=versions[entry.name]) for entry in newest]

    def versions(self, name: str) -> list[Dated]:
        with self.database.reading() as connection:
            return list(map(Dated.model_validate, self.documents.versions(connection, [name])))

    def proposed_name(self, columns: Sequence[str]) -> str:
        """One that nothing has, since a new version would change what other programs are answered."""
        first, *others = columns
        wanted = ", ".join(columns) if len(columns) <= _COLUMNS_IN_A_NAME else f"{first} and {len(others)} more"
        with self.database.reading() as connection:
            return self.documents.unused_name(connection, wanted[:_LONGEST_NAME])
