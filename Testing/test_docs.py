import re
from pathlib import Path

import pytest

from support.study import table, write_exam

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_python_example_of_a_study_runs(tmp_path, monkeypatch):
    (example,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / "studies.md").read_text(encoding="utf-8"), re.DOTALL
    )
    write_exam(tmp_path / "archive", "A", images=1)
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert table(tmp_path / "stiffness" / "images.csv")[0]["redrawn"] == "true"
