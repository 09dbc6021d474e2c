import re
import runpy

import pytest

from support.rule_fixtures import ROOT


def test_rule_pages_are_current():
    """If this fails, run `make docs`."""
    pages = runpy.run_path(str(ROOT / "docs" / "generate_rules.py"))["pages"]()
    written = [ROOT / "docs" / "rules.md", *(ROOT / "docs" / "rules").glob("*.md")]
    assert {path: path.read_text(encoding="utf-8") for path in written} == pages


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
