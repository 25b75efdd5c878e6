"""Contexts, validation and locales."""
