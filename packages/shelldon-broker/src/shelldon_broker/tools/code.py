"""The tools that run code: `run_python`, `run_shell`, and those that the model writes for itself."""

import ast
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from shelldon_contracts.bodies.brain import ToolSpec
from shelldon_contracts.bodies.tools import PROPOSE_TOOL, OwnTool
from shelldon_contracts.text import encodable, shorten

from ..sandbox.run import Ran, Sandbox
from .tool import MAX_SHOWN_CHARS, SELF_WRITTEN, Arguments, Tool, ToolBroke, ToolError, spec_of

MAX_OWN_TOOLS = 50
_TYPES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
_PASSED = "the test ran to its end"
_CALL = """
_result = {name}(**{arguments!r})
if _result is not None:
    print(_result)
"""


def code_tools(sandbox: Sandbox, own: Sequence[OwnTool], is_taken: Callable[[str], bool]) -> list[Tool]:
    async def run_python(arguments: Arguments) -> str:
        return _output(await sandbox.run(python=[("code", arguments["code"])]), ToolError)

    async def run_shell(arguments: Arguments) -> str:
        return _output(await sandbox.run(shell=arguments["command"]), ToolError)

    async def run_own(tool: OwnTool, arguments: Arguments) -> str:
        call = _CALL.format(name=tool.name, arguments=arguments)
        return _output(await sandbox.run(python=[(tool.name, tool.code), ("call", call)]), ToolBroke)

    async def vet_proposal(arguments: Arguments) -> None:
        name, code, test = arguments["name"], arguments["code"], arguments["test"]
        own_spec(OwnTool(name, code))
        if name not in (tool.name for tool in own):
            if is_taken(name):
                raise ToolError(f"The name {name} is taken. Choose another.")
            if len(own) >= MAX_OWN_TOOLS:
                raise ToolError(f"You have {MAX_OWN_TOOLS} tools already. Your owner can remove some.")
        _parse(test)
        trial = Path(__file__).with_name("trial.py").read_text("utf-8")
        given = f"given = {(name, code, test)!r}"
        ran = await sandbox.run(
            python=[("trial", trial), ("start", f"{given}\nrun_trial(*given)\nprint({_PASSED!r})")]
        )
        if ran.trouble or not ran.output.endswith(f"{_PASSED}\n"):
            raise ToolError(
                f"The test failed. Mend the tool and propose it again.\n{ran.output}{ran.trouble}"
            )

    python = "Run Python and get its output. Standard library only, no network, workspace read-only."
    proposal = (
        "Write yourself a lasting tool. code: a function called name, with type hints and a docstring; "
        "limits as run_python. test: asserts on it."
    )
    return [
        Tool(spec_of("run_python", python, "code"), run_python),
        Tool(
            spec_of("run_shell", "Run a command in your workspace. No network.", "command"),
            run_shell,
            gated=True,
        ),
        Tool(spec_of(PROPOSE_TOOL, proposal, "name", "code", "test"), None, gated=True, vet=vet_proposal),
        *(Tool(own_spec(tool), partial(run_own, tool), origin=SELF_WRITTEN) for tool in own),
    ]


def _output(ran: Ran, failure: type[ToolError]) -> str:
    if ran.trouble:
        raise failure(f"{ran.output}\n{ran.trouble}".strip())
    return ran.output


def _parse(source: str) -> ast.Module:
    if len(source) > MAX_SHOWN_CHARS:
        raise ToolError(f"Keep it under {MAX_SHOWN_CHARS:,} characters.")
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ToolError(f"That is not valid Python: {error}") from None


def own_spec(tool: OwnTool) -> ToolSpec:
    """Read from the code's text, since none of it may run here."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", tool.name):
        raise ToolError("A name has up to 40 lower-case letters, digits and underscores.")
    functions = [n for n in _parse(tool.code).body if isinstance(n, ast.FunctionDef) and n.name == tool.name]
    if not functions or not (description := ast.get_docstring(functions[-1])):
        raise ToolError(f"The code must define `def {tool.name}(…)`, with a docstring.")
    signature = functions[-1].args
    properties: dict[str, Any] = {}
    for parameter in signature.args + signature.kwonlyargs:
        words = re.findall(r"\w+", ast.unparse(parameter.annotation)) if parameter.annotation else []
        kinds = [_TYPES[word.lower()] for word in words if word.lower() in _TYPES]
        if not kinds or signature.posonlyargs:
            raise ToolError(f"Give '{parameter.arg}' a name and one of these types: {', '.join(_TYPES)}.")
        items = {"items": {"type": [*kinds, "string"][1]}} if kinds[0] == "array" else {}
        properties[parameter.arg] = {"type": kinds[0]} | items
    required = [each.arg for each in signature.args[: len(signature.args) - len(signature.defaults)]]
    required += [
        each.arg
        for each, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
        if not default
    ]
    parameters = {"type": "object", "properties": properties, "required": required}
    return ToolSpec(tool.name, encodable(shorten(description, 300)), parameters)
