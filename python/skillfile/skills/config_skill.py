"""Rule, CRUD, Dispatch and knowledge skills."""

from typing import Any, Self

from .._native import Definition
from ..core.context import SkillContext
from ..io._access import BackendCalls, seeded_of
from ..io.storage import StorageBackend, core_store, get_default_factory, storage_from
from ..models.schemas import SkillResult, SkillType
from .defined import DefinedSkill

__all__ = ["ConfigDrivenSkill"]


class ConfigDrivenSkill(DefinedSkill):
    """A definition that needs no model. A CRUD skill without `storage` gets it from the default factory."""

    def __init__(
        self, config: dict[str, Any] | Definition, source_file: str = "", storage: StorageBackend | None = None
    ) -> None:
        super().__init__(config, source_file)
        if self._about["kind"] == "subagent":
            raise ValueError(f"`{self.name()}` has `type: subagent`, so it needs SubagentSkill")
        if storage is None and self._about["kind"] == "crud":
            storage = storage_from(get_default_factory(), self._about["prefix"])
        self._storage = storage

    @classmethod
    def from_config(cls, config: dict[str, Any], source_file: str = "", storage: StorageBackend | None = None) -> Self:
        """The same as calling the class."""
        return cls(config, source_file, storage)

    def skill_type(self) -> str:
        return SkillType.SKILL

    def is_dispatch(self) -> bool:
        return self._about["kind"] in ("crud", "dispatch")

    def _time_limit(self, default: float) -> float | None:
        is_instant = self._about["kind"] == "rule" and type(self) is ConfigDrivenSkill and not self._preprocess
        return None if is_instant else super()._time_limit(default)

    async def execute(self, params: dict[str, Any], context: SkillContext) -> SkillResult:
        context = context or SkillContext()
        if self._about["kind"] != "crud":
            return await self._run(params, context, {})
        factory, prefix = context.storage_factory, self._about["prefix"]
        storage: Any = storage_from(factory, prefix) if factory else self._storage
        if "action" not in params:
            params = {"action": "query", **params}
        calls = BackendCalls(storage)
        result = await self._run(
            params, context, {"storage": calls.serve}, core_store(storage), seeded_of(storage, prefix)
        )
        if calls.raised:
            result.exception, result.metadata["error_type"] = calls.raised, type(calls.raised).__name__
        return result
