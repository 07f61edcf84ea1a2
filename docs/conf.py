"""Sphinx's settings for the manual. `make docs` builds it into build/site.

The source folder is the repository's root, so a relative link between two pages, or from a page to
an example, is the same on the site as in the repository.
"""

import sys
from pathlib import Path

from autobalance import __version__

SITE = Path(__file__).resolve().with_name("_site")
sys.path.insert(0, str(SITE))

project = "autobalance"
release = __version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc", "manual"]

root_doc = "docs/index"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    "docs/*.md",
    "docs/api/*.rst",
    "examples/*.md",
    "examples/*.py",
]
exclude_patterns = [".*", "build"]
# The extension `manual` turns each example into a Markdown page.
source_suffix = {".rst": "restructuredtext", ".md": "markdown", ".py": "markdown"}
templates_path = [str(SITE / "templates")]

myst_heading_anchors = 3
# Smart quotes would turn the two hyphens of a command's option into a dash.
smartquotes = False

# A `name` in a docstring becomes a link if the API has it.
default_role = "py:obj"
autodoc_typehints = "none"
numpydoc_show_class_members = False
maximum_signature_line_length = 100
toc_object_entries_show_parents = "hide"

html_theme = "pydata_sphinx_theme"
html_title = f"autobalance {release}"
html_static_path = ["_site/manual.css"]
html_css_files = ["manual.css"]
html_additional_pages = {"index": "redirect.html"}
html_sidebars = {"**": ["contents.html"]}
html_copy_source = False
html_show_copyright = False
html_theme_options = {
    "navbar_center": [],
    "secondary_sidebar_items": ["page-toc"],
    "show_toc_level": 2,
    "footer_start": [],
    "footer_end": [],
}
