"""Gives a page to each source file or folder that the docs link to, as a git browser does."""

from html import escape
from pathlib import Path

from docutils import nodes
from sphinx import addnodes

LANGUAGES = {".py": "python", ".pyi": "python", ".proto": "protobuf", ".yaml": "yaml"}


def page_of(app, path):
    """The name of a path's page. The site will have that page."""
    if (document := app.env.path2doc(path)) in app.env.found_docs:
        return document
    name = f"source/{path.relative_to(app.srcdir).as_posix()}"
    app.env.source_pages[name] = path
    return name


def link_to_pages(app, document):
    """MyST alone would offer a file as a download, and refuse a folder."""
    here = app.env.docname
    kinds = addnodes.download_reference, addnodes.pending_xref
    for node in list(document.findall(lambda node: isinstance(node, kinds))):
        if node.get("reftype") != "myst" or node.get("refdomain") == "doc":
            continue
        target = node["reftarget"].partition("#")[0]
        path = Path(app.env.relfn2path(target, here)[1])
        if target and (path.is_dir() or (path.is_file() and path.suffix in LANGUAGES)):
            address = app.builder.get_relative_uri(here, page_of(app, path))
            text = [part for child in node.children for part in child.children]
            node.replace_self(nodes.reference("", "", *text, refuri=address, internal=True))


def listing(app, name, folder):
    items = []
    for path in sorted(folder.iterdir()):
        if path.suffix in LANGUAGES or app.env.path2doc(path) in app.env.found_docs:
            address = app.builder.get_relative_uri(name, page_of(app, path))
            items.append(f'<li><a href="{address}">{escape(path.name)}</a></li>')
    return f"<ul>{''.join(items)}</ul>"


def collect_pages(app):
    pages = app.env.source_pages
    folders = {name: path for name, path in pages.items() if path.is_dir()}
    listings = {name: listing(app, name, path) for name, path in folders.items()}  # adds pages
    for name, path in pages.items():
        title = escape(name.removeprefix("source/"))
        body = listings.get(name) or app.builder.highlighter.highlight_block(
            path.read_text(encoding="utf-8"), LANGUAGES[path.suffix]
        )
        yield name, {"title": title, "body": f"<h1>{title}</h1>{body}"}, "page.html"


def setup(app):
    app.connect("doctree-read", link_to_pages, priority=400)  # before downloads are collected
    app.connect("builder-inited", lambda app: setattr(app.env, "source_pages", {}))
    app.connect("html-collect-pages", collect_pages)
