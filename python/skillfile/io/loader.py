"""Definitions as dicts."""

import os
from pathlib import Path
from typing import Any

from .._native import Catalogue, inherit, read_keys
from .._values import logger, require, require_path

__all__ = ["load_config", "load_configs_from_dir", "resolve_extends"]


def load_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The keys of a Markdown, YAML or JSON file. What follows the front matter is `body`.

    Raises:
        ValueError: It is not valid. The message has the file and the line.
    """
    require_path("path", path)
    text = Path(path).read_bytes()
    if Path(path).suffix == ".md" and not text.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"---"):
        raise ValueError(f"{path}:1: it has no front matter between two `---` lines")
    keys, body = read_keys(text, str(path))
    if not isinstance(keys, dict):
        raise ValueError(f"{path}:1: it has no keys")
    return keys | {"body": body} if body else keys


def load_configs_from_dir(config_dir: str | os.PathLike[str]) -> tuple[list[dict[str, Any]], dict[str, dict[str, Any]]]:
    """The sound definitions in a folder, at any depth, as a list and by name. Each has its file as `_source_path`."""
    require_path("config_dir", config_dir)
    catalogue, configs = Catalogue([os.fspath(config_dir)]), {}
    for path, line, _, message in catalogue.diagnostics():
        logger.warning("%s:%d: %s", path, line, message)
    for name in catalogue.names():
        if definition := catalogue.get(name):
            path = definition.about()["path"]
            configs[name] = load_config(path) | {"_source_path": path}
    return list(configs.values()), configs


def resolve_extends(config: dict[str, Any], all_configs: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """`config` with what it inherits. Maps merge deeply, and lists have the child's items first.

    Raises:
        ValueError: `extends` goes in a circle.
    """
    require("config", config, dict)
    require("all_configs", all_configs, dict)
    chain: list[str] = []
    while name := (all_configs[chain[-1]] if chain else config).get("extends"):
        if name in chain:
            raise ValueError(f"`extends` goes in a circle: {' → '.join([*chain, name])}")
        if name not in all_configs:
            logger.warning("there is no definition `%s` to extend, so nothing is inherited from it", name)
            break
        chain.append(name)
    return inherit(config, [all_configs[name] for name in chain]) if chain else config
