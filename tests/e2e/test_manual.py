import re
from urllib.parse import unquote

import pytest

from support.common import BINARY, ROOT, run

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors_in(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)$", prose_of(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or target.suffix != ".md" or anchor in anchors_in(target))


def test_the_table_of_settings_is_the_one_that_the_program_prints():
    table = run(BINARY, "--help", "settings-markdown").decode().strip()
    assert table.startswith("| Name |")
    assert f"\n\n{table}\n\n" in (ROOT / "docs" / "settings.md").read_text(), "see `forebay --help settings-markdown`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    links = re.findall(r"\]\(([^)\s]+)", prose_of(page))
    assert [link for link in links if not re.match(r"[a-z]+:", link) and not resolves(link, page)] == []
