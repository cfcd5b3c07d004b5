"""Give the Markdown pages their navigation and links here, so that they stay plain Markdown."""

import re
from functools import cache

from api_reference import public_names
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

SECTIONS = {
    "index": [
        "User guide <guide>",
        "Recipes <recipes/index>",
        "Examples <gallery/index>",
        "API <api/index>",
        "benchmarks",
        "changelog",
        "contributing",
    ],
    "contributing": ["architecture"],
}
"""The pages under each Markdown page. guide.rst and recipes/index.rst list their own."""

_SITE_PATHS = {
    r"\]\((?:\.\./)+examples/(\w+)\.py\)": r"](/gallery/\1.rst)",
    r"\]\((?:\.\./)+examples\)": r"](/gallery/index.rst)",
    r"\]\((?:\.\./)+CONTRIBUTING\.md": r"](/contributing.md",
    r"\]\(CHANGELOG\.md": r"](/changelog.md",
}


def adapt_page(app: Sphinx, name: str, source: list[str]) -> None:
    if app.env.doc2path(name).suffix != ".md":
        return
    text = source[0]
    for in_repository, on_site in _SITE_PATHS.items():
        text = re.sub(in_repository, on_site, text)
    if pages := SECTIONS.get(name):
        text += "\n".join(["", "```{toctree}", ":hidden:", *pages, "```", ""])
    source[0] = text


def copy_root_pages(app: Sphinx) -> None:
    """They live at the repository's root, where Sphinx does not look."""
    for name in ("CHANGELOG.md", "CONTRIBUTING.md"):
        text = (app.srcdir.parent / name).read_text("utf-8")
        (app.srcdir / name.lower()).write_text(text.replace("](docs/", "]("), "utf-8")


@cache
def _reference_targets() -> dict[str, str]:
    return {alias: path for path in public_names() for alias in (path, path.rpartition(".")[2])}


def link_public_names(app: Sphinx, tree: nodes.document) -> None:
    """Make a public name that is written as `code` a link to its reference page."""
    for code in list(tree.findall(nodes.literal)):
        target = _reference_targets().get(code.astext().partition("(")[0])
        is_plain = not isinstance(code.parent, (nodes.title, nodes.reference, nodes.Inline))
        if target and is_plain and app.env.doc2path(app.env.docname).suffix == ".md":
            link = addnodes.pending_xref(refdomain="py", reftype="obj", reftarget=target)
            code.replace_self(link)
            link += code


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", copy_root_pages)
    app.connect("source-read", adapt_page)
    app.connect("doctree-read", link_public_names)
    return {"parallel_read_safe": True}
