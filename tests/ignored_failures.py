#!/usr/bin/env python3
"""Finds the commands in bats files and their helpers that cannot fail a test.

bats relies on `set -e`, under which the shell goes on after `! A`, and after `A && B` when A
fails. Both are fine where their status is used: in a condition, before `||`, and as the last
command of a test, a function or a subshell. So is `A && return`, which is a short `if`.

    ignored_failures.py FILE...
"""
import json
import subprocess
import sys
from pathlib import Path

JUMPS = ("break", "continue", "exit", "return")
ADVICE = {"&&": "a failure before && is ignored here; write two commands",
          "!": "the status of ! is ignored here; write `run -1 COMMAND`, with the expected status"}


def operator(command, source):
    if command.get("Type") != "BinaryCmd":
        return None
    return source[command["OpPos"]["Offset"]:][:2].decode(errors="replace")


def is_jump(statement):
    words = statement.get("Cmd", {}).get("Args")
    return bool(words) and words[0]["Parts"][0].get("Value") in JUMPS


def in_list(statements, is_used, source):
    for statement in statements:
        yield from in_statement(statement, is_used and statement is statements[-1], source)


def in_statement(statement, is_used, source):
    """Yields each position and form. is_used says whether the statement's status is checked."""
    command = statement.get("Cmd", {})
    joint = operator(command, source)
    if not is_used and statement.get("Negated"):
        yield statement["Pos"], "!"
    if joint == "&&":
        if not is_used and not is_jump(command["Y"]):
            yield command["OpPos"], "&&"
        yield from in_statement(command["X"], True, source)
        yield from in_statement(command["Y"], is_used, source)
    elif joint:
        yield from in_statement(command["X"], True, source)
        yield from in_statement(command["Y"], is_used or joint != "||", source)
    else:
        yield from in_node(command, is_used, source)
    yield from in_node(statement.get("Redirs"), False, source)


def in_node(node, is_used, source):
    if isinstance(node, list):
        for item in node:
            yield from in_node(item, is_used, source)
    elif isinstance(node, dict):
        is_used |= node.get("Type") in ("FuncDecl", "TestDecl", "Subshell", "CmdSubst", "ProcSubst")
        for key, value in node.items():
            if key == "Body":
                yield from in_statement(value, True, source)
            elif key == "Cond" and isinstance(value, list):
                yield from in_list(value, True, source)
            elif key in ("Stmts", "Then", "Do"):
                # Only a loop's last round gives its status.
                yield from in_list(value, is_used and key != "Do", source)
            else:
                yield from in_node(value, is_used, source)


def ignored_failures(source):
    parsed = subprocess.run(["shfmt", "--language-dialect", "bats", "--to-json"],
                            input=source, stdout=subprocess.PIPE, check=True)
    return list(in_node(json.loads(parsed.stdout), False, source))


if __name__ == "__main__":
    complaints = [f"{path}:{place['Line']}: {ADVICE[form]}" for path in sys.argv[1:]
                  for place, form in ignored_failures(Path(path).read_bytes())]
    sys.exit("\n".join(complaints) or None)
