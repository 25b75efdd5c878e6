"""Groups of functions that Dispatch skills and subagents can list."""

from .builtin import ToolRegistry, get_tool_registry, load_tools_from_dir

__all__ = ["ToolRegistry", "get_tool_registry", "load_tools_from_dir"]
