"""What languages call themselves."""

__all__ = ["LOCALE_MAP", "get_lang_name"]

_NAMES = {
    "ar-SA": "العربية",
    "de-DE": "Deutsch",
    "en-US": "English",
    "es-ES": "Español",
    "fr-FR": "Français",
    "hi-IN": "हिन्दी",
    "id-ID": "Bahasa Indonesia",
    "it-IT": "Italiano",
    "ja-JP": "日本語",
    "ko-KR": "한국어",
    "ms-MY": "Bahasa Melayu",
    "nl-NL": "Nederlands",
    "pl-PL": "Polski",
    "pt-BR": "Português",
    "ru-RU": "Русский",
    "th-TH": "ไทย",
    "tr-TR": "Türkçe",
    "vi-VN": "Tiếng Việt",
    "zh-CN": "简体中文",
    "zh-TW": "繁體中文",
}
LOCALE_MAP = {
    locale: {"name": name, "label": name.removeprefix("Bahasa ").removeprefix("简体")}
    for locale, name in _NAMES.items()
}


def get_lang_name(locale: str) -> str:
    """A locale that is not known stands for itself."""
    return LOCALE_MAP.get(locale, {}).get("name", locale)
