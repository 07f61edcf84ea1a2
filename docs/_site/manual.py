"""A Sphinx extension that adds to the plain Markdown pages what only the site needs.

That is the navigation, a page for each example, and what each piece of code prints. The code is run
by tests/test_docs.py, which `make docs` starts first.
"""

import ast
import inspect
import json
import re
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.errors import ExtensionError

PYTHON_BLOCK = re.compile(r"^```python\n.*?^```\n", re.DOTALL | re.MULTILINE)


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("source-read", _complete_page)
    app.connect("autodoc-skip-member", _skip_member)
    return {"parallel_read_safe": True}


def _complete_page(app: Sphinx, name: str, source: list[str]) -> None:
    path = Path(app.env.doc2path(name))
    if path.suffix == ".py":
        source[0] = _example_page(path)
    if name == "docs/index":
        source[0] += _navigation(source[0])
    if name == "examples/README":
        source[0] += _toctree(sorted(script.stem for script in path.parent.glob("*.py")))
    if PYTHON_BLOCK.search(source[0]):
        source[0] = _with_output(app, path, source[0])


def _example_page(path: Path) -> str:
    """Write a script as a page: its docstring as the text, and then its code."""
    code = path.read_text("utf-8")
    script = ast.parse(code)
    after_docstring = "\n".join(code.splitlines()[script.body[0].end_lineno :]).strip()
    return f"# {path.name}\n\n{ast.get_docstring(script)}\n\n```python\n{after_docstring}\n```\n"


def _navigation(index: str) -> str:
    """Make a part of the sidebar from each section of the front page that lists pages."""
    parts = []
    for section in index.split("\n## ")[1:]:
        caption = section.splitlines()[0]
        links = re.findall(r"^- \[(.+?)\]\((.+?)\.md\)", section, re.MULTILINE)
        if links:
            parts.append(_toctree([f"{title} <{page}>" for title, page in links], caption))
    return "".join(parts)


def _toctree(entries: list[str], caption: str | None = None) -> str:
    options = [":hidden:"]
    if caption:
        options.append(f":caption: {caption}")
    return "\n".join(["", "```{toctree}", *options, "", *entries, "```", ""])


def _with_output(app: Sphinx, path: Path, page: str) -> str:
    """Put below each Python block what it printed."""
    record = Path(app.srcdir, "build/printed", path.name, "printed.json")
    if not record.is_file():
        raise ExtensionError(f"the code of {path.name} has not been run. Build with `make docs`")
    outputs = iter(json.loads(record.read_text("utf-8")))

    def block_and_output(block: re.Match[str]) -> str:
        printed = next(outputs).rstrip()
        if not printed:
            return block[0]
        return f"{block[0]}\n```{{code-block}} text\n:class: output\n\n{printed}\n```\n"

    return PYTHON_BLOCK.sub(block_and_output, page)


def _skip_member(app: Sphinx, what: str, name: str, member: Any, skip: bool, options: Any) -> bool:
    """Show only the methods that this package defines. A class's docstring has its attributes."""
    if what == "module":
        return skip
    is_ours = inspect.isfunction(member) and member.__module__.startswith("autobalance")
    return not is_ours or name.startswith("_")
