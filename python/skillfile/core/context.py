"""For whom a skill runs."""

from typing import Any

__all__ = ["SkillContext"]

_FIELDS = ("user_id", "timezone", "locale", "llm_model", "llm_client", "storage_factory")


class SkillContext:
    """The user, their time zone and language, and the clients that skills may use.

    Any other keyword is an extra, which is read as an attribute (None if it is absent) or with `get`.
    """

    user_id: str
    timezone: str
    locale: str
    llm_model: str
    llm_client: Any
    storage_factory: Any
    _extras: dict[str, Any]

    def __init__(
        self,
        *,
        user_id: str = "",
        timezone: str = "Asia/Shanghai",
        locale: str = "zh-CN",
        llm_model: str = "",
        llm_client: Any = None,
        storage_factory: Any = None,
        **extras: Any,
    ) -> None:
        values = (user_id, timezone, locale, llm_model, llm_client, storage_factory)
        vars(self).update(zip(_FIELDS, values, strict=True), _extras=extras)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._extras.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        (vars(self) if name in _FIELDS or name.startswith("_") else self._extras)[name] = value

    def __repr__(self) -> str:
        shown = {name: getattr(self, name) for name in _FIELDS[:4]} | self._extras
        return f"SkillContext({', '.join(f'{name}={value!r}' for name, value in shown.items())})"

    def get(self, key: str, default: Any = None) -> Any:
        """An extra."""
        return self._extras.get(key, default)

    def set(self, key: str, value: Any) -> None:
        """Add or replace an extra."""
        self._extras[key] = value

    def to_dict(self) -> dict[str, Any]:
        """The six fields, and a copy of the others as `extras`."""
        return {name: getattr(self, name) for name in _FIELDS} | {"extras": dict(self._extras)}
