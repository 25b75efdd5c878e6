"""Reading definitions, and keeping records."""

from .loader import load_config, load_configs_from_dir, resolve_extends
from .mcp_storage import MCPStorage
from .storage import StorageBackend, StorageType, create_storage, get_default_factory, set_default_factory

__all__ = [
    "MCPStorage",
    "StorageBackend",
    "StorageType",
    "create_storage",
    "get_default_factory",
    "load_config",
    "load_configs_from_dir",
    "resolve_extends",
    "set_default_factory",
]
