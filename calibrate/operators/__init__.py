"""The ways to edit a region. Each module here that defines an `Operator` enters every contest."""

import importlib
import pkgutil

from calibrate.operators.base import Operator


def all_operators() -> dict[str, type[Operator]]:
    """By name, which is the name of the operator's module."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return {kind.__module__.rpartition(".")[2]: kind for kind in Operator.__subclasses__()}
