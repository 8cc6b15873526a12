"""Secrets and certificates, read when a client is made, in the forms that the two Kafka libraries take."""

import os
import ssl
from pathlib import Path
from typing import Any, Literal

from monitor.broker.errors import BadCredentials
from monitor.broker.settings import Kafka


def secret(kafka: Kafka, name: Literal["password", "key_password"]) -> str:
    """From MONITOR_<NAME>, else from the file that <name>_file names, else empty."""
    path = getattr(kafka, f"{name}_file")
    if (value := os.environ.get(f"MONITOR_{name.upper()}", "")) or not path:
        return value
    # The path is not quoted back, in case the secret itself was written in its place.
    try:
        return Path(path).read_text(encoding="utf-8").rstrip("\r\n")
    except OSError as error:
        raise BadCredentials(f"cannot read the file that {name}_file names: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadCredentials(f"the file that {name}_file names must hold UTF-8 text") from None


def password(kafka: Kafka) -> str:
    if not (value := secret(kafka, "password")):
        raise BadCredentials(f"sasl = {kafka.sasl!r} needs a password: set MONITOR_PASSWORD, or password_file")
    return value


def ssl_context(kafka: Kafka) -> ssl.SSLContext | None:
    """None without TLS. The broker's certificate and name are always verified."""
    if not kafka.protocol.endswith("SSL"):
        return None
    try:
        context = ssl.create_default_context(cafile=kafka.ca_file)
    except OSError as error:
        raise BadCredentials(f"ca_file {kafka.ca_file} must be a PEM certificate: {error.strerror}") from None
    if kafka.certificate_file:
        try:
            # Given no password at all, OpenSSL would wait for one at the terminal.
            context.load_cert_chain(kafka.certificate_file, kafka.key_file, secret(kafka, "key_password"))
        except OSError as error:
            raise BadCredentials(
                f"certificate_file {kafka.certificate_file} and key_file must be a matching pair of PEM files, and "
                f"an encrypted key needs MONITOR_KEY_PASSWORD or key_password_file: {error.strerror}"
            ) from None
    return context


def librdkafka_security(kafka: Kafka) -> dict[str, Any]:
    """Holds secrets: hand it to a client, and never log it."""
    settings: dict[str, Any] = {"security.protocol": kafka.protocol}
    if ssl_context(kafka):  # made for its checks, so that a bad file reads the same in every command
        settings |= {
            "ssl.ca.location": kafka.ca_file,
            "ssl.certificate.location": kafka.certificate_file,
            "ssl.key.location": kafka.key_file,
            "ssl.key.password": secret(kafka, "key_password"),
        }
    if kafka.sasl == "OAUTHBEARER":  # the secret is for the token endpoint alone
        settings["sasl.mechanism"] = kafka.sasl
    elif kafka.sasl:
        settings |= {"sasl.mechanism": kafka.sasl, "sasl.username": kafka.username, "sasl.password": password(kafka)}
    return {key: value for key, value in settings.items() if value}
