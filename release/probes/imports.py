"""Import every module of a distribution, and report the libraries that were missing."""

import json
import sys
from importlib import import_module, metadata

distribution = metadata.distribution(sys.argv[1])
modules = [
    ".".join(file.with_suffix("").parts).removesuffix(".__init__")
    for file in distribution.files
    if file.suffix == ".py" and file.parts[0] != ".."
]
assert modules
missing = {}
for module in modules:
    try:
        import_module(module)
    except ModuleNotFoundError as error:
        missing[module] = error.name.partition(".")[0]
# The groups of others, such as pytest's, are loaded only where those others are.
for point in distribution.entry_points:
    if point.group.startswith(("shelldon", "console_scripts")):
        point.load()
print(json.dumps({"missing": missing, "providers": metadata.packages_distributions()}))
