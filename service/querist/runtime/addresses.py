"""Where the service can be reached, and by whom."""

import ipaddress
import shlex
import shutil
import sys
import sysconfig

import httpx

from querist.runtime.settings import Settings


def local_url(settings: Settings) -> str:
    """The service's address on its own machine."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    return str(httpx.URL(scheme="http", host=host, port=settings.port))


def is_local(host: str | None) -> bool:
    """Whether this name or address means the machine on which it is used."""
    try:
        address = ipaddress.ip_address(host or "")
    except ValueError:
        return f".{host}".endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def link_command(settings: Settings) -> str:
    """A shell command that prints a sign-in link to this service, from any folder of its machine."""
    script, usual = shutil.which("querist", path=sysconfig.get_path("scripts")), Settings.model_construct()
    if script:
        words = ["querist" if shutil.which("querist") == script else script, "link"]
    else:
        words = [sys.executable, "-m", "querist", "link"]
    if local_url(settings) != local_url(usual):
        words += "--url", local_url(settings)
    if settings.data_dir != usual.data_dir and not settings.api_key:  # the key is in that folder
        words[:0] = "env", f"QUERIST_DATA_DIR={settings.data_dir.absolute()}"
    return shlex.join(words)
