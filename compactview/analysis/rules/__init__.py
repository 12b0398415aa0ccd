"""One module per finding, each with a `RULE`. Adding a module here is all that it takes."""

import pkgutil
from importlib import import_module

from compactview.analysis.findings.definitions import Rule

_modules = (import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
RULES: dict[str, Rule] = {module.RULE.code: module.RULE for module in _modules}
