"""A table of limits as a FHIR R4 Bundle, with an ObservationDefinition for each column."""

import json
import uuid
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from denshare.data.groups import Axis, category_key, group_in_words
from denshare.data.headings import names_a_sex, words_of
from denshare.data.units import ucum_code
from denshare.errors import InvalidInput
from denshare.formats.answers import IntervalTable
from denshare.formats.export import Export
from denshare.formats.limits import CellLimits
from denshare.present.intervals import note
from denshare.target.shown import decimals_of, shown_limits

_UCUM, _LOINC = "http://unitsofmeasure.org", "http://loinc.org"
_NORMAL = {"system": "http://terminology.hl7.org/CodeSystem/referencerange-meaning", "code": "normal"}
_GENDERS = {"f": "female", "w": "female", "female": "female", "m": "male", "male": "male"}
_TIMES = ("a", "mo", "wk", "d", "h")
# A Range holds both of its ends, to any precision. So a band ends just before the next, by far less than a second.
_JUST_UNDER = 1e-9


def bundle(table: IntervalTable, export: Export) -> bytes:
    if (table.coverage, table.side) != (0.95, None):
        raise InvalidInput("fhir_is_central", field="format")
    signed, made = table.approval, table.approval.created_at if table.approval else table.created_at
    label = f"{table.name}, version {table.version}" + (f", approval {signed.number}" if signed else "")
    facts = {"version": str(table.version)} | ({"approved-by": signed.by, "from": str(signed.from_)} if signed else {})
    entries = []
    for column, lines in groupby(table.intervals, lambda line: line.column):
        own = list(lines)
        definition = _definition(own, export)
        tags = [*facts.items(), *(("status", status) for status in dict.fromkeys(line.status for line in own))]
        id = str(uuid.uuid5(uuid.NAMESPACE_URL, json.dumps([label, column, str(made), definition])))
        meta = {"tag": [{"system": f"urn:denshare:{name}", "code": " ".join(text.split())} for name, text in tags]}
        resource = {"resourceType": "ObservationDefinition", "id": id, "meta": meta, **definition}
        entries.append({"fullUrl": f"urn:uuid:{id}", "resource": resource})
    document = {
        "resourceType": "Bundle",
        "identifier": {"system": "urn:denshare:table", "value": label},
        "type": "collection",
        "timestamp": made and made.isoformat(),
        "entry": entries,
    }
    return json.dumps(_filled(document), ensure_ascii=False, indent=1).encode()


def _definition(lines: Sequence[CellLimits], export: Export) -> dict[str, Any]:
    (code, loinc), unit = export.codes_of(lines[0].column), lines[0].unit
    ucum, steps = unit and ucum_code(unit), [line.resolution for line in lines if line.resolution]
    return {
        "code": {
            "coding": [
                loinc and {"system": _LOINC, "code": loinc},
                code and {"system": export.code_system, "code": code},
            ],
            "text": lines[0].column,
        },
        "permittedDataType": ["Quantity"],
        "quantitativeDetails": {
            "unit": {"coding": [ucum and {"system": _UCUM, "code": ucum}], "text": unit},
            "decimalPrecision": decimals_of(min(steps)) if len(steps) == len(lines) else None,
        },
        "qualifiedInterval": [_interval(line, export.gender) for line in lines if not line.withheld],
    }


def _interval(line: CellLimits, genders: Mapping[str, str]) -> dict[str, Any]:
    """A program reads no notes, so a rejected line has no range for it to load."""
    lower, upper = (_quantity(end, line.unit) for end in shown_limits(line, line.resolution))
    interval = {
        "category": "reference",
        "range": None if line.status == "rejected" else {"low": lower, "high": upper},
        "context": {"coding": [_NORMAL], "text": "; ".join(filter(None, [line.status, note(line, in_full=True)]))},
    }
    others = {}
    for name, level in line.group.items():
        unit = Axis(name).unit
        if names_a_sex(name) and isinstance(level, str):
            known = _GENDERS | {category_key(text): gender for text, gender in genders.items()}
            if not (gender := known.get(category_key(level))):
                raise InvalidInput("fhir_gender", field="gender", text=level)
            interval["gender"] = gender
        elif isinstance(level, tuple) and unit and ucum_code(unit) in _TIMES and "age" in words_of(name).split():
            band = {"low": _quantity(level[0], unit), "high": _quantity(round(level[1] - _JUST_UNDER, 9), unit)}
            interval["gestationalAge" if "gestation" in words_of(name) else "age"] = band
        else:
            others[name] = level
    return interval | {"condition": "; ".join(_condition(name, level) for name, level in others.items())}


def _condition(name: str, level: Any) -> str:
    return f"{name} {level}" if isinstance(level, str) else group_in_words({name: level})


def _quantity(value: float, unit: str | None) -> dict[str, Any] | None:
    if abs(value) == float("inf"):
        return None
    code = unit and ucum_code(unit)
    return {"value": int(value) if value % 1 == 0 else value, "unit": unit, "system": code and _UCUM, "code": code}


def _filled(part: Any) -> Any:
    """FHIR allows nothing that is null or empty."""
    if isinstance(part, dict):
        return {key: own for key, value in part.items() if (own := _filled(value)) not in (None, "", [], {})}
    return [own for value in part if (own := _filled(value))] if isinstance(part, list) else part
