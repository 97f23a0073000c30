"""Runs a proposed tool's test, and makes sure that it tested something.

Its text is run in the sandbox, so it may import only the standard library.
"""

import ast
import inspect
import linecache
import sys
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType, ModuleType
from typing import Any


def _is_assertion(node: ast.AST) -> bool:
    """An `assert`, or a statement made of a call such as `self.assertEqual`."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(attr=name))) | ast.With(
            [ast.withitem(ast.Call(ast.Attribute(attr=name))), *_]
        ):
            return name.startswith("assert")
    return isinstance(node, ast.Assert)


class _Witness(ast.NodeTransformer):
    """Rewrites a test so that it reports here."""

    def __init__(self, tool: str) -> None:
        self.was_called = self.has_asserted = False
        self.unentered: dict[int, str] = {}
        """The functions that hold assertions and have not run, by line."""
        self.failures: list[AssertionError] = []
        self._tool = tool

    def visit(self, node: ast.AST) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and any(
            map(_is_assertion, ast.walk(node))
        ):
            self.unentered[node.lineno] = node.name
            node.body.insert(0, ast.parse(f"__witness__.unentered.pop({node.lineno}, None)").body[0])
        if isinstance(node, ast.stmt) and _is_assertion(node):
            watching = ast.Call(
                ast.Attribute(ast.Name("__witness__", ast.Load()), "assertion", ast.Load()), [], []
            )
            return ast.copy_location(ast.With([ast.withitem(watching)], [node]), node)
        return node

    @contextmanager
    def assertion(self) -> Iterator[None]:
        try:
            yield
        except AssertionError as failure:  # The test may swallow it.
            self.failures.append(failure)
            raise
        self.has_asserted = True

    def on_call(self, frame: FrameType, *_: object) -> None:
        if frame.f_code.co_filename == f"{self._tool}.py" and frame.f_code.co_name == self._tool:
            self.was_called = True
            sys.setprofile(None)


def _call(function: Any) -> None:
    if inspect.iscoroutine(result := function()):
        import asyncio

        asyncio.run(result)


def _run_collected(name: str, value: Any) -> None:
    """What pytest or unittest would run of something that the test defines."""
    if inspect.isfunction(value) and name.startswith("test"):
        _call(value)
    elif inspect.isclass(value) and issubclass(value, unittest.TestCase):
        result = unittest.TestResult()
        unittest.defaultTestLoader.loadTestsFromTestCase(value).run(result)
        for _, report in result.errors + result.failures:
            sys.exit(report)
    elif inspect.isclass(value) and name.startswith("Test"):
        for method in (each for each in dir(value) if each.startswith("test")):
            case = value()
            for step in ("setup_method", method, "teardown_method"):
                if callable(function := getattr(case, step, None)):
                    _call(function)


def run_trial(name: str, code: str, test: str) -> None:
    """Returns only if the test has passed."""
    for file, source in ((f"{name}.py", code), ("the test", test)):
        linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    sys.modules["__main__"] = main = ModuleType("__main__")
    witness, names = _Witness(name), vars(main)
    names.update(exit=sys.exit, quit=sys.exit, __witness__=witness)
    exec(compile(code, f"{name}.py", "exec"), names)
    if name not in sys.stdlib_module_names:
        sys.modules[name] = main
    vars(unittest)["main"] = lambda *_, **__: None  # It would exit. Its cases are run below.
    tools_own = dict(names)
    rewritten = compile(ast.fix_missing_locations(witness.visit(ast.parse(test))), "the test", "exec")  # type: ignore[call-overload]
    sys.setprofile(witness.on_call)
    exec(rewritten, names)
    for key, value in list(names.items()):
        if value is not tools_own.get(key) and getattr(value, "__module__", None) == "__main__":
            _run_collected(key, value)
    if witness.failures:
        raise witness.failures[0]
    for function in witness.unentered.values():
        sys.exit(f"{function} never ran. Call it, or make it a plain function whose name starts with test.")
    if not witness.was_called:
        sys.exit(f"The test never called {name}.")
    if not witness.has_asserted:
        sys.exit(f"No assertion ran. Assert something of what {name} returns.")
