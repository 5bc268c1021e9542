"""No flag lets a second file replace the first in silence."""

import argparse

import pytest

from modeling_elmo.cli import build_parser

FILE_METAVARS = ("FILE", "FILES", "PATH", "YAML", "SOURCE")


def file_flags(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from file_flags(command)
        elif action.option_strings and action.metavar in FILE_METAVARS:
            yield pytest.param(parser, action, id=f"{parser.prog} {action.option_strings[-1]}")


@pytest.mark.parametrize(("parser", "action"), list(file_flags(build_parser())))
def test_a_second_file_is_read_too_or_refused(parser, action):
    namespace = argparse.Namespace(**{action.dest: action.default})
    first, second = (["a"], ["b"]) if action.nargs else ("a", "b")
    action(parser, namespace, first)
    try:
        action(parser, namespace, second)
    except argparse.ArgumentError as error:
        outcome = error.message
    else:
        outcome = getattr(namespace, action.dest)
    assert outcome in (["a", "b"], "takes one file, but is given both a and b")
