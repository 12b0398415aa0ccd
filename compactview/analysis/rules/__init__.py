"""The rules that produce findings. Each module defines one `RULE`, and is found here without being registered.

A finding's code is written only in its own module. Other code reads the attributes of `Rule` or, if it works with
the evidence of one particular rule, imports that rule's module.
"""

import pkgutil
from importlib import import_module

from compactview.analysis.findings.definitions import Rule

_modules = (import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
RULES: dict[str, Rule] = {module.RULE.code: module.RULE for module in _modules}
