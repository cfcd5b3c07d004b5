"""Sphinx's settings. `make docs` builds the site."""

import os
import sys
from pathlib import Path

import skrnn

sys.path.insert(0, str(Path(__file__).with_name("_sphinx")))

project, release = "skrnn", skrnn.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.viewcode",
    "sphinx_copybutton",
    "sphinx_gallery.gen_gallery",
    "api_reference",
    "markdown_pages",
]
default_role = "py:obj"
myst_heading_anchors = 4
smartquotes = False  # they would curl the quotes of default="auto"
toc_object_entries_show_parents = "hide"

autodoc_typehints = "none"
autosummary_generate = False
numpydoc_show_class_members = False
numpydoc_validation_checks = {
    "GL06",  # an unknown section
    "GL07",  # sections out of order
    "GL08",  # no docstring
    "PR01",  # a parameter that is not described
    "PR02",  # a description of a parameter that does not exist
    "PR04",  # a parameter with no type
}
numpydoc_validation_exclude = {
    r"\.(set_\w+|get_params|get_metadata_routing|fit_transform)$",  # inherited from scikit-learn
    r"_scorer$",  # an object, whose docstring is in the source alone
}

examples = os.environ.get("EXAMPLES", "full")
if examples not in ("full", "quick", "none"):
    raise ValueError(f"EXAMPLES must be full, quick or none; got {examples!r}.")
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py$",
    "plot_gallery": examples != "none",
    "reset_argv": "gallery_hooks.arguments",
    "image_scrapers": ("gallery_hooks.saved_picture",),
    "within_subsection_order": "gallery_hooks.position",
    "backreferences_dir": "gallery/backreferences",
    "doc_module": ("skrnn",),
    "download_all_examples": False,
    "notebook_extensions": set(),  # the scripts read their command line
    "write_computation_times": False,
    "only_warn_on_example_error": True,  # with no network, the rest of the site is still built
    "parallel": True,
}

html_theme = "pydata_sphinx_theme"
html_title = f"skrnn {release}"
html_static_path = ["_static"]
html_css_files = ["skrnn.css"]
html_show_copyright = html_show_sourcelink = html_copy_source = False
html_sidebars = {page: [] for page in ("index", "benchmarks", "gallery/index")}
html_theme_options = {"navbar_align": "left", "header_links_before_dropdown": 6}
copybutton_exclude = ".gp, .go"
