"""The manual as a site: sphinx-build -W --keep-going docs build/docs. It needs no network."""

from hugiml import __version__

project = html_title = "hugiml-bench"
release = __version__
copyright = "2026-2027, the hugiml-bench contributors"

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
myst_heading_anchors = 3  # so that a link to a heading is the same here and in the repository
default_role = "code"  # docstrings put names in single backticks
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_custom_sections = [("Attributes", "params_style")]
strip_signature_backslash = True  # or a name such as classes_ is taken for a link
napoleon_use_param = False  # keeps parameters that share a description on one line
napoleon_use_rtype = False
napoleon_attr_annotations = False
smartquotes = False  # docstrings quote values that readers copy
