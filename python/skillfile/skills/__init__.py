"""The base class of skills, and those that definitions give."""

from .base import Skill
from .config_skill import ConfigDrivenSkill
from .subagent_skill import SubagentSkill

__all__ = ["ConfigDrivenSkill", "Skill", "SubagentSkill"]
