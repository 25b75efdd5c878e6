"""Three tools that observe any public host. They need no key and change nothing.

Each returns a dict, with `"ok": False` if it found a fault, and raises `SkillfileError` if it refuses or cannot tell.
"""

import os
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from ._jobs import wait
from ._native import Pack
from ._values import listed, optional, require_path

__all__ = ["check_domain_whois", "check_ssl_certificate", "check_url_status", "configure"]

_settings: tuple[list[str], str | None, str | None, str | None] = ([], None, None, None)


def configure(
    *,
    allow_hosts: Iterable[str] = (),
    rdap_bootstrap_url: str | None = None,
    whois_server: str | None = None,
    ca_file: str | os.PathLike[str] | None = None,
) -> None:
    """Change what the tools may reach and trust. What is left out is reset.

    Args:
        allow_hosts: Hosts, addresses and ranges that may be observed although they are not public.
        ca_file: Roots to trust besides the system's, as PEM.
    """
    global _settings
    optional("rdap_bootstrap_url", rdap_bootstrap_url, str)
    optional("whois_server", whois_server, str)
    require_path("ca_file", ca_file or "")
    roots = os.path.abspath(ca_file) if ca_file else None
    settings = (listed("allow_hosts", allow_hosts, str), rdap_bootstrap_url, whois_server, roots)
    Pack.monitoring(*settings)
    _settings = settings
    _pack.cache_clear()


@lru_cache(maxsize=1)
def _pack(process: int) -> Pack:
    """One for each process, since a forked child cannot use its parent's connections."""
    return Pack.monitoring(*_settings)


def _call(tool: str, **arguments: Any) -> dict[str, Any]:
    return dict(wait(_pack(os.getpid()).call(tool, arguments), {}))


def check_url_status(url: str) -> dict[str, Any]:
    """Request a URL with GET, follow redirects, and give the HTTP status, response_time_ms and server.

    Args:
        url: Without a scheme, https is used.
    """
    return _call("check_url_status", url=url)


def check_ssl_certificate(domain: str, port: int | None = None) -> dict[str, Any]:
    """Read a host's TLS certificate, valid or not, and give its issuer, when it expires and days_remaining.

    Args:
        domain: A host such as example.com, or host:port.
        port: The default is 443.
    """
    return _call("check_ssl_certificate", domain=domain, port=port)


def check_domain_whois(domain: str) -> dict[str, Any]:
    """Look up a domain's registration, and give its registrar, nameservers and when it expires.

    Args:
        domain: A domain such as example.com, or a host under it.
    """
    return _call("check_domain_whois", domain=domain)
