"""Writing a new plugin from a template."""

import re
from pathlib import Path
from string import Template

from shelldon_contracts.errors import OwnerError
from shelldon_contracts.plugin.validation import is_plugin_name

from ..survey.finding import contracts_requirement
from .packages import OURS

_TEMPLATES = Path(__file__).with_name("templates")


def generate(name: str, kind: str) -> Path:
    folder = Path(name)
    name = folder.name
    if not is_plugin_name(name) or name[-1] in "-_":
        tidy = "-".join(re.findall("[a-z0-9]+", name.lower()))
        raise OwnerError(
            f"'{name}' cannot be a plugin's name. Use up to 32 lower-case letters, digits and dashes, "
            f"starting with a letter, as in '{tidy if is_plugin_name(tidy) else 'soil-sensor'}'."
        )
    if f"shelldon-{name.replace('_', '-')}" in OURS:
        raise OwnerError(f"'{name}' is the name of a part of the pet. Choose another.")
    if folder.exists() and any(folder.iterdir()):
        raise OwnerError(f"{folder} is there already. Choose another name, or move it.")
    word = name.replace("-", "_")
    values = {"name": name, "word": word, "module": f"shelldon_{word}", "contracts": contracts_requirement()}
    files = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"src/shelldon_{word}.py": f"{kind}.py",
        f"tests/test_{word}.py": f"test_{kind}.py",
    }
    for target, template in files.items():
        text = Template((_TEMPLATES / f"{template}.template").read_text("utf-8")).substitute(values)
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        (folder / target).write_text(text, "utf-8")
    return folder
