"""What a heading alone says of its column. No row has a say, so a source may act on it."""

import re
import unicodedata

from denshare.data.units import AGE, split_unit

_NUMBERED = (
    "pat|patient|patienten|paciente|paziente|person|subj|subject|participant|proband|volunteer|donor|respondent|member"
    "|sample|specimen|spec|probe|proben|echantillon|muestra|campione|tube|accession|acc|order|auftrag|auftrags|request"
    "|req|requisition|case|fall|encounter|visit|episode|admission|record|chart|dossier|account|serial|lab|labor|lfd"
    "|hospital|nhs|insurance|medicalrecord|row|seq|sequence|batch|lot|run|rack|bed|room|ward|station|site"
)
_NUMBER = "ids?|nr|no|num|number|nummer|numero|code|key|ref"
_ID = re.compile(
    rf"({_NUMBER}|n)?(de)?({_NUMBERED})({_NUMBER})?|(pt|study|test|result)({_NUMBER})|.*(nummer|identifier|barcode)"
    r"|.{2,}[^i]nr|nr|num|number|numero|code|key|seqn|u?subjid|[pse]id|pin|ssn|nhi|ipp|csn|e?mpi|bsn|cpr|pesel|loinc"
    r"|zipcode|postcode|postalcode|plz|(tele)?phone(number)?|telefon|tel"
)
_JOINED = re.compile(r"(?<=id|nr|no) \d+$| ")  # `Sample ID 2` is an id, but `Run 2` is one of several results
_ID_WORD = re.compile(r"\b(id|mrn|uuid|guid|nr|accession)\b|\w no$")
_DATE = re.compile(r"\b(date|datetime|timestamp|dob|yob|born|birth ?(date|day|year)|of birth)\b|datum\b|geburtsjahr")
_AGE = re.compile(r"\b(rid)?age|alter\b|\b(edad|eta|idade|leeftijd|wiek|ga|ssw|(week|day|month|hour)s?|woche|monat)\b")
_CLASS = re.compile(r"group|grp|gruppe|cat|class|klasse|band|code")
_SEX = re.compile(r"\b(sex[eo]?|gender|geschlecht|geslacht|sesso|riagendr)( code)?$")
_RESULT = re.compile(
    r"((test|lab|numeric) )?(results?|value ?(num)?|ergebnis|(mess)?wert|resultat|resultado|valeur|valor)( value)?"
)
_REMARK = re.compile(
    r"\b(ref|reference|referenz\w*|norm\w*|range|low|high|lower|upper|min|max|flag|status|comments?|notes?|time|test)\b"
)
_UNIT = re.compile(r"\b(units?( of measure(ment)?)?|uom|(mass)?einheit|unites?|unidad(es)?|unita|eenheid|enhet)\b")


def words_of(heading: str) -> str:
    """
    >>> words_of("Pat.-Nr"), words_of("sampleID2"), words_of("Unité")
    ('pat nr', 'sample id 2', 'unite')
    """
    bare = "".join(letter for letter in unicodedata.normalize("NFKD", heading) if not unicodedata.combining(letter))
    return " ".join(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", bare).casefold()))


def names_an_id(heading: str) -> bool:
    """Or a date: a number that tells whose record it is, and measures nothing."""
    words = words_of(heading)
    is_id = _ID.fullmatch(_JOINED.sub("", words)) or _ID_WORD.search(words) or _DATE.search(words)
    return bool(is_id) and not split_unit(heading)[1]


def names_an_age(heading: str) -> bool:
    return bool(_AGE.search(words := words_of(heading))) and not _CLASS.search(words)


def usual_unit(name: str) -> str | None:
    """What a column is in if nothing says: a plain age is in years."""
    return "years" if re.fullmatch(rf"((pat|patient) )?({AGE})( (at|on) .*)?", words_of(name)) else None


def names_a_sex(heading: str) -> bool:
    return bool(_SEX.search(words_of(heading)))


def names_any_result(heading: str) -> bool:
    """As `Result` does, which leaves the test to another column."""
    return bool(_RESULT.fullmatch(words_of(split_unit(heading)[0])))


def names_a_circumstance(heading: str) -> bool:
    """What an export has beside a result: who, when, and the range that it was held against."""
    is_remark = _REMARK.search(words_of(split_unit(heading)[0]))
    return bool(is_remark) or names_an_id(heading) or names_an_age(heading) or names_a_sex(heading)


def whose_unit(heading: str) -> str | None:
    """The other words of a heading that speaks of units. A program may have numbered a repeated one.

    >>> [whose_unit(heading) for heading in ("ALT_unit", "Einheit", "unit.1", "valueuom", "ALT (units/L)")]
    ['alt', '', '', 'value', None]
    """
    words = re.sub(r"(?<=\w)uom$", " uom", words_of(heading))
    if split_unit(heading)[1] or not _UNIT.search(words):
        return None
    return re.sub(r"^\d+$", "", " ".join(_UNIT.sub("", words).split()))
