"""`ctxguard rules`."""

import shutil
import textwrap
from argparse import Namespace
from itertools import groupby

from ..rules.catalog import Rule, catalog, known_rules, preamble
from .terminal import CLEAN, reading_options, say

_WIDEST = 100


def run(options: Namespace) -> int:
    if options.name is None:
        say(_listing())
    else:
        with reading_options():
            known_rules([options.name])
        say(_explanation(catalog()[options.name]))
    return CLEAN


def _listing() -> str:
    lines = []
    width = max(map(len, catalog()))
    for family, rules in groupby(catalog().values(), lambda rule: rule.family):
        lines.append(family)
        lines += [f"  {rule.name:<{width}}  {rule.severity:<7}  {rule.summary}" for rule in rules]
    return "\n".join([*lines, "", "`ctxguard rules NAME` explains one, with examples."])


def _explanation(rule: Rule) -> str:
    width = min(shutil.get_terminal_size().columns, _WIDEST) - 2
    bad, good = rule.example("bad"), rule.example("good")
    prose = {"What": rule.what, "Why": rule.why, "Not reported": rule.passes}
    sections = {
        title: textwrap.fill(text, max(width, 20), break_on_hyphens=False, break_long_words=False)
        for title, text in prose.items()
    }
    sections |= {"Bad": bad, "Good": good, "The examples use": preamble(bad + good)}
    sections["Source"] = "\n".join(rule.sources)
    parts = [f"{title}\n{textwrap.indent(text, '  ')}" for title, text in sections.items() if text]
    return "\n\n".join([f"{rule.severity}[{rule.name}]: {rule.summary}", *parts])
