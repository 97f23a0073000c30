"""Every problem of a plugin that is not yet installed."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from shelldon_contracts.errors import OwnerError

from ..config.checking import read_toml
from ..plugins.facts import Condition, Facts
from ..survey.finding import CONTRACTS, GROUP, contracts_requirement, incompatibility
from ..survey.visit import Visit, visit

_NOT_FOR_PLUGINS = ("shelldon_core", "shelldon_broker", "shelldon_worker", "openai", "anthropic")


def check_plugin(path: Path) -> tuple[list[str], list[str]]:
    """Its problems, and then remarks."""
    path, problems, remarks = path.absolute(), list[str](), list[str]()
    if path.is_file() and path.suffix == ".py":
        sources, search, files = {"": str(path)}, list[Path](), [path]
    elif (path / "pyproject.toml").exists():
        project = read_toml(path / "pyproject.toml").get("project", {})
        sources, search = project.get("entry-points", {}).get(GROUP, {}), [path / "src", path]
        tops = [folder / source.partition(".")[0] for folder in search for source in sources.values()]
        files = sorted(
            {f for top in tops for f in (*top.rglob("*.py"), top.with_suffix(".py")) if f.exists()}
        )
        problems += _project_problems(project, sources)
    else:
        raise OwnerError(f"{path} is neither a .py file nor a folder with a pyproject.toml.")
    for file in files:
        problems += _import_problems(file)
    for name, source in sources.items():
        facts = visit(Visit("check", source, search=tuple(map(str, search))), Facts)
        if facts.condition is Condition.READY or (facts.condition is Condition.NEEDS_SETUP and facts.table):
            remarks.append(f"{facts.name} loads, and claims {', '.join(facts.claims()) or 'nothing'}.")
            remarks += facts.error.splitlines()
        else:
            problems.append(facts.error)
        if name and facts.table and facts.name != name:
            problems.append(f"The entry point is called '{name}', but the manifest's name is '{facts.name}'.")
    return problems, remarks


def _project_problems(project: dict[str, Any], sources: dict[str, str]) -> Iterator[str]:
    if not sources:
        yield f'pyproject.toml: name the module under [project.entry-points."{GROUP}"].'
    try:
        needs = [need for need in map(Requirement, project.get("dependencies", ())) if need.name == CONTRACTS]
    except InvalidRequirement as error:
        yield f"pyproject.toml: {error}"
        return
    if not needs or not needs[0].specifier:
        yield f'pyproject.toml: add "{contracts_requirement()}" to its dependencies.'
    elif why := incompatibility(str(needs[0].specifier)):
        yield why


def _import_problems(file: Path) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # Importing it reports these.
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
                names = (
                    [node.module or ""] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
                )
                for name in (name for name in names if name.partition(".")[0] in _NOT_FOR_PLUGINS):
                    yield f"{file}, line {node.lineno}: it imports {name}. Use only shelldon_contracts."
