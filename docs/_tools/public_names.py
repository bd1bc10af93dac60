"""The reference: a `public` directive, and a warning for each public name that no page has.

Each line of the directive is a module or a name, written from `mate_like` down. It stands for the
public names that are defined there or further down, so a new name usually finds its page itself.
"""

import ast
import functools
import inspect
import pkgutil
import re
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.ext.autodoc.mock import mock
from sphinx.pycode import ModuleAnalyzer
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective, SphinxRole

import mate_like
from mate_like import options, testing, unity

logger = logging.getLogger(__name__)
LONGEST_VALUE = 60  # characters of a constant to show

# Methods that only the library calls, although their names have no underscore.
INTERNAL = frozenset(
    """
    next_seed shared_parts team_keys begin_episode has_python_beyond team_policy remember
    make_policy lone_team shapes sizes
    seated line_up sources talks needs_rounds finishes check_fit behind as_arrays become
    planned_parameters scenario_data is_whole_scenario local_simulator game_for without_rules
    attach switch_scenario request check_samplers radio_of record serve simulate
    protect is_setting change_setting refresh show_as begin_episodes play has_own_step
    insert_below present_arguments copy_onto chosen_teams connect rebuild
    translate in_a_seat start_newcomers announce moving pass_up show moving_rows say as_messages
    hire replace_agents agents_of take_seat scripted with_own_row
    own_rows overwrite clear_outcome changed_attributes give_up check_files
    """.split()  # noqa: SIM905
)


@functools.cache
def public_names():
    """Where each name is defined, by the name that users write."""
    names = {}
    stub = Path(mate_like.__file__).with_suffix(".pyi").read_text(encoding="utf-8")
    for node in ast.parse(stub).body:
        if isinstance(node, ast.ImportFrom) and node.module:
            for alias in node.names:
                names[f"mate_like.{alias.name}"] = f"mate_like.{node.module}.{alias.name}"
    for module in options, testing, unity:
        for name, value in vars(module).items():
            home = getattr(value, "__module__", "")
            if home.startswith(module.__name__) and not name.startswith("_"):
                names[f"{module.__name__}.{name}"] = f"{home}.{name}"
    return names


@functools.cache
def public_values(*mocked):
    with mock(list(mocked)):
        return {name: pkgutil.resolve_name(home) for name, home in public_names().items()}


def is_ours(value):
    return value.__module__.startswith("mate_like")


def class_lines(value, values):
    """Its documented members, with those from private bases, but none that a public base has."""
    classes = {each: name for name, each in values.items() if inspect.isclass(each)}
    bases = [base for base in value.__mro__[1:] if base in classes]
    shown = {each for base in bases for each in base.__mro__}
    members = {}
    for owner in filter(is_ours, value.__mro__):
        for name, member in vars(owner).items():
            is_method = inspect.isroutine(member) or isinstance(member, property)
            if owner in shown or name.startswith("_") or name in INTERNAL or not is_method:
                continue
            if member.__doc__:
                members[name] = None

    if issubclass(value, dict):  # options, whose keys have the docstrings
        own = ModuleAnalyzer.for_module(value.__module__).find_attr_docs()
        members = {key: None for owner, key in own if owner == value.__name__}
        bases = [base for base in getattr(value, "__orig_bases__", ()) if base in classes]
    else:
        bases = bases[:1]
    lines = [f"   :members: {', '.join(members)}"] if members else []
    if bases:
        lines += ["", f"   Extends {', '.join(f':class:`~{classes[base]}`' for base in bases)}."]
    return lines


def constant_lines(name, value):
    module, _, short = public_names()[name].rpartition(".")
    text = ModuleAnalyzer.for_module(module).find_attr_docs().get(("", short), [])
    shown = " ".join(repr(value).split())
    lines = [f".. py:data:: {name}"]
    if len(shown) <= LONGEST_VALUE:
        lines.append(f"   :value: {shown}")
    return [*lines, "", *(f"   {line}" for line in text)]


def entry(name, values):
    value = values[name]
    if inspect.isclass(value):
        return [f".. autoclass:: {name}", *class_lines(value, values)]
    if callable(value):
        return [f".. autofunction:: {name}"]
    return constant_lines(name, value)


class Public(SphinxDirective):
    has_content = True

    def run(self):
        values = public_values(*self.config.autodoc_mock_imports)
        lines = []
        for place in filter(None, self.content):
            prefix = f"mate_like.{place}."
            names = [name for name, home in public_names().items() if f"{home}.".startswith(prefix)]
            if not names:
                logger.warning("No public name is in %s.", place, location=self.get_location())
            for name in names:
                lines += [*entry(name, values), ""]
        return self.parse_text_to_nodes("\n".join(lines))


class Name(SphinxRole):
    """Backticks in a docstring: code, which links to its entry if it is a public class."""

    def run(self):
        code = nodes.literal(self.rawtext, self.text)
        name = self.text if self.text.startswith("mate_like.") else f"mate_like.{self.text}"
        if name not in public_names() or not re.search("[A-Z_]", self.text):
            return [code], []  # a plain word, such as `train`, may mean something else
        return [addnodes.pending_xref("", code, refdomain="py", reftype="obj", reftarget=name)], []


def allow_suffixes(app, what, name, value, options, lines):
    """Markdown lets a letter follow code, as in a plural. reStructuredText needs an escape."""
    lines[:] = [re.sub(r"(?<![\w`])(`\w[\w.]*`)(?=\w)", r"\1\\ ", line) for line in lines]


def warn_of_missing_names(app, env):
    for name in sorted(public_names().keys() - env.domains["py"].objects.keys()):
        logger.warning("No page in docs/reference has %s.", public_names()[name])


def setup(app):
    app.add_directive("public", Public)
    app.add_role("name", Name())
    app.connect("autodoc-process-docstring", allow_suffixes)
    app.connect("env-check-consistency", warn_of_missing_names)
