"""What an export's headings suggest that its columns are for. No row has a say, and the user sees each proposal."""

import re
from collections.abc import Callable, Sequence

from denshare.data.headings import names_a_sex, names_an_age, names_any_result, whose_unit, words_of

_NUMBER = r"( ?(id|nr|no|num|number|nummer|code))?"


def _spelled(pattern: str) -> Callable[[str], bool]:
    return lambda heading: bool(re.fullmatch(pattern, words_of(heading)))


_TAKEN = "taken|drawn|collected|collection|sampled?|specimen|entnahme|abnahme"
_ROLES: dict[str, Callable[[str], bool]] = {
    "name": _spelled(r"(lab )?(test|analyte?|parameter|assay|measurand|analyse)( ?(name|code))?"),
    "value": names_any_result,
    "unit": lambda heading: whose_unit(heading) in ("", "result", "value", "test"),
    "id": _spelled(f"(sample|specimen|accession|order|probe|proben|auftrag|auftrags){_NUMBER}"),
    "person": _spelled(f"(pat|patient|patienten|person|subject|donor|volunteer){_NUMBER}|mrn|pid|nhs (no|number)"),
    "born": _spelled(r"(patient )?(dob|born|birth ?(date|day)|date of birth)|geburtsdatum|geb datum"),
    "on": _spelled(
        rf"taken|drawn|collected|({_TAKEN}) ?(on|at|date|datum|time|date ?time)|date( (of )?({_TAKEN}))?|datum"
    ),
    "sex": names_a_sex,
    "age": names_an_age,
}
_NEEDS = {"name": "value", "value": "name", "unit": "name", "id": "name", "born": "on", "on": "born"}


def roles_in(headings: Sequence[str]) -> dict[str, str]:
    """A role that two headings could have is left to the user.

    >>> roles_in(["Pat.-Nr", "DOB", "Collection date", "Test", "Result"])
    {'name': 'Test', 'value': 'Result', 'person': 'Pat.-Nr', 'born': 'DOB', 'on': 'Collection date'}
    >>> roles_in(["MRN", "Patient", "Date", "Result", "Unit"])
    {}
    """
    fitting = {role: list(filter(fits, headings)) for role, fits in _ROLES.items()}
    found = {role: own[0] for role, own in fitting.items() if len(own) == 1 < len(headings)}
    paired = {role for role in found if _NEEDS.get(role, role) in found}
    return {role: found[role] for role in found if role in paired and _NEEDS.get(role, role) in paired}
