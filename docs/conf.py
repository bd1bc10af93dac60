"""The site that `make docs` builds.

Its source is the root of the repository, so a relative link means the same there as in git.
"""

import sys
from pathlib import Path

import mate_like

sys.path.insert(0, str(Path(__file__).parent / "_tools"))

project = html_title = "mate_like"
release = mate_like.__version__

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "public_names",
    "source_pages",
]

root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "examples/*.ipynb"]
exclude_patterns = [".*", "**/.*", "docs/_*", "envs", "wrappers", "runs"]

myst_heading_anchors = 6
nb_execution_mode = "off"  # `make notebooks` stores the outputs
nb_mime_priority_overrides = [("html", "image/gif", 0)]  # an animation before its still picture

autodoc_mock_imports = ["benchmarl"]  # it would hold TorchRL back
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
napoleon_use_ivar = True
suppress_warnings = ["ref.python"]  # several classes have an attribute of the same name
default_role = "name"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_copy_source = False
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_extra_path = ["_static/index.html"]
