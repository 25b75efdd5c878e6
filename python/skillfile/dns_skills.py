"""Six tools for the one Cloudflare zone that CLOUDFLARE_API_TOKEN, CLOUDFLARE_ZONE_ID and CLOUDFLARE_DOMAIN name.

None deletes a record or touches another zone. Each returns a dict, with `"ok": False` if a check found a fault, and
raises `SkillfileError` if it refuses or cannot tell.
"""

import os
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal

from ._jobs import wait
from ._native import Pack
from ._values import listed, optional

__all__ = [
    "check_propagation",
    "configure",
    "create_dns_record",
    "find_dns_record",
    "list_dns_records",
    "update_dns_record",
    "validate_dns",
]

RecordType = Literal["A", "CNAME", "MX", "TXT"]
_VARIABLES = ("CLOUDFLARE_API_TOKEN", "CLOUDFLARE_ZONE_ID", "CLOUDFLARE_DOMAIN")
_endpoints: tuple[str | None, list[str]] = (None, [])


def configure(*, base_url: str | None = None, resolvers: Iterable[str] = ()) -> None:
    """Use another address for Cloudflare's API, or other resolvers than the public ones. What is left out is reset."""
    global _endpoints
    optional("base_url", base_url, str)
    endpoints = (base_url, listed("resolvers", resolvers, str))
    Pack.dns({}, *endpoints)
    _endpoints = endpoints
    _pack.cache_clear()


@lru_cache(maxsize=1)
def _pack(process: int, values: tuple[str, ...]) -> Pack:
    """One for each process, since a forked child cannot use its parent's connections."""
    return Pack.dns(dict(zip(_VARIABLES, values, strict=True)), *_endpoints)


def _call(tool: str, **arguments: Any) -> dict[str, Any]:
    pack = _pack(os.getpid(), tuple(os.environ.get(name, "") for name in _VARIABLES))
    return dict(wait(pack.call(tool, arguments), {}))


def list_dns_records(domain: str | None = None) -> dict[str, Any]:
    """List every DNS record of the zone, each with its record_id, type, name, value and ttl.

    Args:
        domain: The zone, which must be the configured one.
    """
    return _call("list_dns_records", domain=domain)


def create_dns_record(
    domain: str,
    type: RecordType,
    name: str,
    value: str,
    priority: int | None = None,
    ttl: int | None = None,
    proxied: bool | None = None,
) -> dict[str, Any]:
    """Add a record to the zone. It never replaces one: to change a value, use find_dns_record and update_dns_record.

    Args:
        domain: The zone, which must be the configured one.
        name: A label such as api, the whole name, or @ for the zone itself.
        value: An IPv4 address for A, a host name for CNAME and MX, or plain text for TXT.
        priority: For MX only. The default is 10.
        ttl: In seconds, from 60. The default is automatic.
        proxied: For A and CNAME only: send traffic through Cloudflare.
    """
    options = {"priority": priority, "ttl": ttl, "proxied": proxied}
    return _call("create_dns_record", domain=domain, type=type, name=name, value=value, **options)


def find_dns_record(domain: str, type: RecordType, name: str) -> dict[str, Any]:
    """Find the record of a type and name, with its record_id and value. Several matches come as `records`.

    Args:
        domain: The zone, which must be the configured one.
        name: A label such as api, the whole name, or @ for the zone itself.
    """
    return _call("find_dns_record", domain=domain, type=type, name=name)


def update_dns_record(record_id: str, value: str, priority: int | None = None) -> dict[str, Any]:
    """Change the value of an A, CNAME, MX or TXT record, and keep its other settings.

    Args:
        record_id: As find_dns_record or list_dns_records gave it.
        priority: For MX only. The default is the present one.
    """
    return _call("update_dns_record", record_id=record_id, value=value, priority=priority)


def validate_dns(domain: str, expected_value: str, type: RecordType | None = None) -> dict[str, Any]:
    """Check that a name of the zone resolves to a value. Resolvers may give an old answer until its ttl has passed.

    Args:
        domain: The name to look up, such as api.example.com.
        type: The default follows from the expected value.
    """
    return _call("validate_dns", domain=domain, expected_value=expected_value, type=type)


def check_propagation(domain: str, expected_value: str | None = None, type: RecordType | None = None) -> dict[str, Any]:
    """Ask several public resolvers for a name of the zone, and tell what each says and whether all agree.

    Args:
        domain: The name to look up, such as api.example.com.
        type: The default follows from the expected value, or else is A.
    """
    return _call("check_propagation", domain=domain, expected_value=expected_value, type=type)
