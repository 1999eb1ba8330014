"""The manual names every command and setting, its examples load, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from pipeline.cli.main import COMMANDS
from pipeline.core import settings
from pipeline.core.settings_file import load_settings
from pipeline.policy.reading import read_policy

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_every_command_is_listed():
    assert re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/commands.md").read_text(), re.MULTILINE) == list(COMMANDS)


def test_every_setting_is_described():
    sections = [section for section in vars(settings).values() if hasattr(section, "_fields")]
    page = (ROOT / "docs/settings.md").read_text()
    names = [name for section in sections for name in section._fields]
    assert [name for name in names if not re.search(rf"`{name}`|^## {name}$|^{name} =", page, re.MULTILINE)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_load_and_links_lead_somewhere(page):
    text = page.read_text()
    for example in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        assert load_settings({"planlock.toml": example.encode()}.get)
    for example in re.findall(r"```yaml\n(version: 1.*?)```", text, re.DOTALL):
        assert read_policy(example.encode(), page.name).vendors
    assert [link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (page.parent / link).exists()] == []


def test_our_own_policy_is_valid():
    assert read_policy((ROOT / "policy/vendors.yaml").read_bytes(), "ours").examples


def test_every_control_names_a_test_that_exists():
    defined = {
        name
        for file in (ROOT / "tests").rglob("test_*.py")
        for name in re.findall(r"^def (\w+)", file.read_text(), re.MULTILINE)
    }
    rows = [row for row in (ROOT / "docs/controls.md").read_text().splitlines() if row.startswith("| ")][1:]
    assert [row for row in rows if not (named := set(re.findall(r"`(test_\w+)`", row))) or named - defined] == []
