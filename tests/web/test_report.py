"""The report as it is printed."""

import numpy as np

import denshare
from denshare.service.local import Local
from denshare.store.database import Database, url_of
from tests.panels.laws import BY, results

A4_TEXT_WIDTH = 680  # pixels
NAME = 'a"; } </style><p>\\é'
FOOTER = """() => [...document.styleSheets[0].cssRules].at(-1).cssText"""


def test_nothing_is_cut_off_at_the_margin_and_each_page_names_the_model(browser, tmp_path):
    def people(count, seed):
        return results(count, seed).iloc[:, :3].rename(columns={"normal": "Alanine aminotransferase (mmol/mol)"})

    new = people(120, 2)
    new.iloc[:18, 2] = new.iloc[:, 2].max() + np.arange(18) / 100  # three of each group
    with Database(url := url_of(tmp_path / "store.db")) as database:
        local = Local(database, url)
        local.adapt(people(42, 1), center=denshare.fit_source(people(9000, 0), by=BY), name=NAME)
        assert "repeat" in [result.verdict for result in local.verify(new, name=NAME, routine=False).results]
        local.verify(people(900, 3), name=NAME, routine=True)
        report = local.report(NAME, None)
    with browser.new_page(viewport={"width": A4_TEXT_WIDTH, "height": 1000}) as page:
        page.emulate_media(media="print")
        page.set_content(report)
        assert page.evaluate("document.documentElement.scrollWidth") == A4_TEXT_WIDTH
        assert r'"Reference intervals: a\"; } </style><p>\\é, version 1"' in page.evaluate(FOOTER)
