"""Every relative link in the README and the docs leads to a file, and to a heading if it names one."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def links(page):
    """The file and the anchor of each link that stays in the repository."""
    for link in re.findall(r"\]\(([^)]+)\)", prose(page)):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path if path else page).resolve(), anchor


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_resolves(page):
    assert not [
        (file, anchor) for file, anchor in links(page) if not file.exists() or (anchor and anchor not in anchors(file))
    ]


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    assert not {page.resolve() for page in others} - {file for file, _ in links(readme)}
