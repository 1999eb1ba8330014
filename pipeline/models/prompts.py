"""Prompts are files. A repository overrides one by putting a file of the same name in prompts/planlock/."""

import re
from importlib.resources import files

from jinja2 import FunctionLoader, StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from pipeline.core.errors import PlanlockError
from pipeline.core.layout import PROMPTS_FOLDER
from pipeline.workspace.project import Project


class Prompts:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._jinja = SandboxedEnvironment(
            loader=FunctionLoader(self._source), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        self._jinja.filters["tagged"] = _tagged

    def render(self, name: str, /, **variables: object) -> str:
        try:
            return self._jinja.get_template(f"{name}.md").render(variables).strip()
        except TemplateError as error:
            raise PlanlockError(f"the prompt {name}.md cannot be used: {error}; see {PROMPTS_FOLDER}/") from None

    def _source(self, name: str) -> str | None:
        """`default/NAME` is always ours, so that an override can include it and add to it."""
        if not re.fullmatch(r"(default/)?[\w-]+\.md", name):
            return None
        if (override := self._project.read_trusted(f"{PROMPTS_FOLDER}/{name}")) is not None:
            return override.decode("utf-8-sig", errors="replace")
        ours = files("pipeline") / "prompts" / name.removeprefix("default/")
        return ours.read_text("utf-8") if ours.is_file() else None


def _tagged(text: object, tag: str, **attributes: str) -> str:
    """Set quoted material apart, so that it cannot close its own tag and pose as instructions."""
    labels = "".join(f' {name}="{value}"' for name, value in attributes.items())
    return f"<{tag}{labels}>\n{str(text).rstrip().replace(f'</{tag}>', f'</{tag} >')}\n</{tag}>"
