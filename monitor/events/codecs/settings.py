"""The `[schema_registry]` table. It holds no secret, only where to find one, so it is safe to print."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from monitor.core.profiles import Table, require

PASSWORD_VARIABLE = "MONITOR_REGISTRY_PASSWORD"
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class RegistryUnavailable(Exception):
    """The registry did not say what a schema is, so the same messages must be tried again. The text is for the user."""


class SchemaRegistry(Table, frozen=True):
    url: str  # or several, with commas between them
    username: str | None = None
    password_file: str | None = None
    ca_file: str | None = None
    certificate_file: str | None = None
    key_file: str | None = None

    def __post_init__(self) -> None:
        # The address is not quoted back, since it may hold a password.
        for url in map(urlsplit, self.url.replace(" ", "").split(",")):
            require(url.scheme in ("http", "https") and url.hostname, "write `url` like https://registry:8081")
            require("@" not in url.netloc, f"take the login out of `url`: use `username` and {PASSWORD_VARIABLE}")
            private = url.scheme == "https" or url.hostname in LOOPBACK
            require(private or not self.username, "with a `username`, `url` must be https, or the password is exposed")
        require(self.username or not self.password_file, "`password_file` needs a `username`")
        require(self.certificate_file or not self.key_file, "`key_file` needs a `certificate_file`")

    def client_settings(self) -> dict[str, Any]:
        """For Confluent's client. It holds the password: never log it."""
        settings = {
            "url": self.url,
            "ssl.ca.location": self.ca_file,
            "ssl.certificate.location": self.certificate_file,
            "ssl.key.location": self.key_file,
            "basic.auth.user.info": self.username and f"{self.username}:{self._password()}",
        }
        return {key: value for key, value in settings.items() if value}

    def _password(self) -> str:
        if password := os.environ.get(PASSWORD_VARIABLE):
            return password
        try:
            return Path(self.password_file or "").read_text(encoding="utf-8").rstrip("\r\n")
        except (OSError, UnicodeDecodeError):  # the path is not quoted, in case the password stands in its place
            fix = f"set {PASSWORD_VARIABLE}, or let `password_file` name a readable text file"
            raise RegistryUnavailable(f"the schema registry's `username` needs a password: {fix}") from None
