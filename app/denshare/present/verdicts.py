"""An adaptation's verdict in words."""

from denshare.formats.report import Report
from denshare.notices import Notice
from denshare.present.digits import counted

_REASONS = {
    "helps": "helps_because",
    "no_gain": "no_gain_because",
    "incompatible": "incompatible_because",
    "too_few_rows": "too_few_rows_because",
}


def in_words(report: Report) -> tuple[str, str]:
    """A headline, and its explanation."""
    reason = Notice.of(_REASONS[report.verdict], data=counted(report.rows, report.input.removesuffix("s")))
    return str(Notice.of(report.verdict)), f"{reason} {Notice.of('share_of_source', share=report.source_share)}"
