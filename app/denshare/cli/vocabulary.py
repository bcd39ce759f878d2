"""What the command line calls the fields and the actions that notices speak of."""

from denshare.notices import Vocabulary

_OWN_NAMES = {
    "fit": "`denshare fit`",
    "adapt": "`denshare adapt`",
    "set_limit": "`denshare budget --limit`",
    "list_centers": "`denshare centers`",
    "send_key": "--key or DENSHARE_KEY",
    "columns": "--column",
    "limit_epsilon": "--limit",
    "x": "",
    "p": "P",
}


def _flag(field: str) -> str:
    if field.startswith("center") or field.isupper():  # a part of a file, or a variable
        return field
    field = field.removeprefix("metadata.").partition(".")[0]
    return _OWN_NAMES.get(field, "--" + field.replace("_", "-"))


FLAGS = Vocabulary(field=_flag, term=_flag)
