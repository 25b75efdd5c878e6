"""Finds the skills in a Python package."""

import inspect
import pkgutil
from collections.abc import Iterator
from importlib import import_module

from ._values import logger
from .skills.base import Skill

_PASSED_OVER = {
    "base",
    "context",
    "executor",
    "harness",
    "loader",
    "manager",
    "matcher",
    "registry",
    "schemas",
    "skills",
    "storage",
}


def skills_in(package: str) -> Iterator[Skill]:
    """One of each concrete class in its direct sub-modules. What fails is logged, and hides nothing else."""
    try:
        names = [module.name for module in pkgutil.iter_modules(import_module(package).__path__)]
    except Exception:
        logger.exception("the package `%s` cannot be imported", package)
        return
    classes: dict[type[Skill], None] = {}
    for name in names:
        if not name.startswith("_") and name not in _PASSED_OVER:
            try:
                members = inspect.getmembers(import_module(f"{package}.{name}"), inspect.isclass)
            except (Exception, SystemExit):
                logger.exception("the module `%s.%s` cannot be imported", package, name)
            else:
                classes |= {kind: None for _, kind in members if issubclass(kind, Skill)}
    for kind in classes:
        if not inspect.isabstract(kind) and not kind.__module__.startswith("skillfile."):
            try:
                yield kind()
            except Exception:
                logger.exception("the skill `%s` cannot be made", kind.__qualname__)
