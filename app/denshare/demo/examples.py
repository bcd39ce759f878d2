"""The example data as the files that the tutorial starts from."""

from pathlib import Path

from denshare import saving
from denshare.demo import laboratory
from denshare.demo.flights import KNOWN_FLIGHTS, file_of
from denshare.errors import Conflict

_NEW_FLIGHTS = 200
_OF_LABORATORY = {
    "hospital.csv": "A hospital's results: 15 analytes, with sex and age",
    "volunteers.csv": "A laboratory's 42 volunteers, on another analyser",
    "verification.csv": "22 other healthy people of each group, to verify its limits",
    "today.csv": "A day's results at that laboratory",
}


def write(folder: Path) -> dict[Path, str]:
    """Returns each file with what it holds. One that the user has changed, or made, is never overwritten."""
    header, *flights = file_of("virgin_america").read_bytes().splitlines(keepends=True)
    known, new = flights[:KNOWN_FLIGHTS], flights[KNOWN_FLIGHTS:][:_NEW_FLIGHTS]
    examples = {folder / name: (content(), _OF_LABORATORY[name]) for name, content in laboratory.FILES.items()} | {
        folder / "export.csv": (laboratory.export(), "Two months of that laboratory's routine results"),
        folder / "routine.csv": (laboratory.routine(), "The hospital's calcium, with a fifth of it made ill"),
        folder / "source.csv": (file_of("united").read_bytes(), "United's flights from New York in 2013"),
        folder / "target.csv": (b"".join([header, *known]), f"{len(known)} of Virgin America's"),
        folder / "new.csv": (b"".join([header, *new]), f"{len(new)} more of Virgin America's"),
    }
    for file, (content, _) in examples.items():
        if file.exists() and file.read_bytes() != content:
            raise Conflict("example_in_the_way", path=str(file))
    folder.mkdir(parents=True, exist_ok=True)
    for file, (content, _) in examples.items():
        saving.save(file, content)
    return {file: description for file, (_, description) in examples.items()}
