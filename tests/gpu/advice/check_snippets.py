#!/usr/bin/env python3
"""Runs the Python code that findings print, and checks its results.

usage: check_snippets.py SNIPPETS.json syntax|pytorch|jax|cupy

`syntax` needs nothing but Python: each snippet must parse, and have a check. The others need that library and a GPU,
and end with status 77 without them. A check is the function, in on_LIBRARY.py, named for the snippet.
"""

import ast
import importlib.util
import json
import sys
import time
import traceback
from pathlib import Path

sys.dont_write_bytecode = True
MODULES = {"pytorch": "torch", "jax": "jax", "cupy": "cupy"}
SKIPPED = 77


def check_name(snippet):
    return snippet["name"].replace("-", "_")


def check_syntax(snippet):
    compile(snippet["text"], "snippet", "exec")
    checks = ast.parse(Path(__file__).with_name(f"on_{snippet['library']}.py").read_text())
    assert check_name(snippet) in {node.name for node in checks.body if isinstance(node, ast.FunctionDef)}, "it has no check"


def check_results(snippet, checks):
    runs = []

    def run(**names):
        """Runs the snippet among these names, and returns them as it leaves them."""
        names |= checks.IMPORTS
        exec(snippet["text"], names)
        runs.append(True)
        return names

    getattr(checks, check_name(snippet))(run)
    assert runs, "the check never ran the snippet"


def passes(snippet, check):
    start, outcome = time.monotonic(), "ok  "
    try:
        check(snippet)
    except Exception:
        outcome = "FAIL"
        traceback.print_exc()
    print(f"{outcome} {snippet['library']} {snippet['name']} {time.monotonic() - start:.1f} s", flush=True)
    return outcome != "FAIL"


def main(path, mode):
    libraries = MODULES if mode == "syntax" else [mode]
    snippets = [snippet for snippet in json.loads(Path(path).read_text()) if snippet["library"] in libraries]
    assert snippets, f"{path} has no snippet for {mode}"
    if mode == "syntax":
        return not all([passes(snippet, check_syntax) for snippet in snippets])
    if importlib.util.find_spec(MODULES[mode]) is None or not (checks := importlib.import_module(f"on_{mode}")).has_gpu():
        print(f"SKIP {mode}: it is not installed, or finds no GPU")
        return SKIPPED
    # Compiling takes longest, so it goes last.
    snippets.sort(key=lambda snippet: snippet["name"] == "short-kernels")
    return not all([passes(snippet, lambda snippet: check_results(snippet, checks)) for snippet in snippets])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
