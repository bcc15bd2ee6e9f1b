"""The `ctxguard` command. Only the chosen subcommand's code is imported."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from .commands.terminal import INTERRUPTED, UNUSABLE, UsageError, complain

_CHECK = """\
Check recorded traffic: cassettes (ours, vcrpy's and others), HAR files, JSON Lines logs, request
bodies and arrays of messages, gzipped or not. Exits 0 if all is well, 1 if it found errors, and 2
if it could not read a file or had nothing to check."""
_SERVE = """\
Run the fake Messages API on loopback. The first line of output is its URL, for ANTHROPIC_BASE_URL;
findings follow as they occur. Stop it with Ctrl-C or SIGTERM: it exits 1 if it found errors."""


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    options = _parser().parse_args(argv)
    try:
        status: int = import_module(f".commands.{options.command}", __package__).run(options)
    except UsageError as error:
        complain(str(error))
        return UNUSABLE
    except KeyboardInterrupt:
        complain("interrupted")
        return INTERRUPTED
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ctxguard",
        description="Find context-management bugs in traffic to Anthropic's Messages API, offline.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    add = parser.add_subparsers(dest="command", metavar="COMMAND", required=True).add_parser

    check = add("check", help="check cassettes and traffic logs", description=_CHECK)
    _add_inputs(check)
    check.add_argument(
        "--format", choices=("text", "json", "github"), default="text", help="default: text"
    )
    _add_rule_options(check, can_fail=True)

    about = "write an HTML page of context size, cache use, cost and findings"
    report = add("report", help=about, description=f"Read what `check` reads, and {about}.")
    _add_inputs(report)
    report.add_argument(
        "-o", "--output", metavar="FILE", default="ctxguard.html", help="default: %(default)s"
    )
    _add_rule_options(report, can_fail=False)

    serve = add("serve", help="run the fake API on loopback", description=_SERVE)
    serve.add_argument("--port", type=int, default=0, help="default: any free port")
    serve.add_argument(
        "--scale", type=float, default=1, metavar="N", help="count each token of history as N"
    )
    _add_names(serve, "--unavailable", "BETA", "refuse this beta, as a platform without it does")
    serve.add_argument("--scenario", metavar="NAME", help="behave in one awkward, legal way")
    _add_rule_options(serve, can_fail=True)

    about = "list the rules, or explain one"
    rules = add("rules", help=about, description=f"{about.capitalize()}.")
    rules.add_argument("name", nargs="?", metavar="NAME")
    return parser


def _add_inputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a file, a folder or a shipped cassette's name")
    add(
        "--exclude",
        action="append",
        default=[],
        metavar="GLOB",
        help="leave out files and folders that match (repeatable)",
    )
    add(
        "--skip-unrelated",
        action="store_true",
        help="for hooks: pass over named files that are not traffic, even if none is left",
    )
    add(
        "--pin",
        action="append",
        default=[],
        metavar="TEXT",
        help="once seen, this text must go on reaching the model (repeatable)",
    )
    add("--budget", type=_tokens, metavar="TOKENS", help="no request's input may be larger")


def _add_rule_options(parser: argparse.ArgumentParser, can_fail: bool) -> None:
    _add_names(parser, "--ignore", "RULE", "leave out this rule's findings")
    if can_fail:
        parser.add_argument("--strict", action="store_true", help="warnings fail too")
    parser.add_argument("--models", metavar="FILE", help="a TOML file that extends the model table")


def _add_names(parser: argparse.ArgumentParser, flag: str, metavar: str, about: str) -> None:
    parser.add_argument(
        flag,
        action="extend",
        type=lambda names: names.replace(",", " ").split(),
        default=[],
        metavar=metavar,
        help=f"{about} (repeat it, or use commas)",
    )


def _tokens(text: str) -> int:
    if not text.replace("_", "").isdecimal() or int(text) <= 0:
        raise argparse.ArgumentTypeError(f"a budget is a number of tokens above 0, not {text!r}")
    return int(text)


class _Version(argparse.Action):
    """Reading a package's metadata takes longer than all of `--help`, so it is put off."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"ctxguard {version('pytest-ctxguard')}")
        parser.exit()
