"""An adaptation's verdict in words."""

from denshare.formats.report import Report
from denshare.notices import Notice
from denshare.present.digits import counted

_WORTH_SAYING = 0.05
_REASONS = {
    "helps": "helps_because",
    "no_gain": "no_gain_because",
    "incompatible": "incompatible_because",
    "too_few_rows": "too_few_rows_because",
}


def in_words(report: Report) -> tuple[str, str]:
    """A headline, and its explanation."""
    headline, data = Notice.of(report.verdict), counted(report.rows, report.input.removesuffix("s"))
    if report.by is not None and report.verdict == "helps":
        if (report.narrowing or 0) >= _WORTH_SAYING:
            headline = Notice.of("narrows", narrowing=report.narrowing)
        return str(headline), str(Notice.of("panel_because", data=data))
    sentences = [Notice.of(_REASONS[report.verdict], data=data)]
    if report.narrowing is not None and report.verdict != "incompatible":
        if report.narrowing < _WORTH_SAYING:
            sentences.append(Notice.of("not_narrowed"))
        elif report.verdict == "no_gain":
            headline = Notice.of("narrows", narrowing=report.narrowing)
        else:
            sentences.append(Notice.of("narrowed", narrowing=report.narrowing))
    if any(notice.code == "other_units" for notice in report.notices):
        sentences.append(Notice.of("check_units"))
    sentences.append(Notice.of("share_of_source", share=report.source_share))
    return str(headline), " ".join(map(str, sentences))
