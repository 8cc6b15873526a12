"""OAuth access tokens for SASL OAUTHBEARER, by the client credentials grant (RFC 6749, section 4.4)."""

import http.client
import logging
import ssl
import time
import urllib.request
from base64 import b64encode
from threading import Lock
from typing import Any, NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode

import msgspec

from monitor.broker import security
from monitor.broker.errors import BadCredentials, BrokerError, Unreachable
from monitor.broker.settings import Kafka

log = logging.getLogger(__name__)

TIMEOUT = 5  # seconds
RETRY_SECONDS = 2
LARGEST_ANSWER = 1 << 20  # bytes


class _Answer(msgspec.Struct):
    access_token: str
    expires_in: float = 60  # seconds; an endpoint need not tell


class Token(NamedTuple):
    value: str
    renew_at: float  # seconds since 1970
    expires_at: float


# One token serves all of a process's clients, since providers limit how often one may ask.
_tokens: dict[tuple[str | None, ...], Token] = {}
_lock = Lock()


def current_token(kafka: Kafka) -> Token:
    """May block; safe in any thread. While the endpoint fails, the last token serves until it expires.

    Then it raises Unreachable if trying again may help, and BrokerError if the endpoint refuses.
    """
    key = kafka.token_url, kafka.username, kafka.scope
    with _lock:
        token, now = _tokens.get(key, Token("", 0, 0)), time.time()
        if now >= token.renew_at:
            try:
                answer = _fetch(kafka)
                token = Token(answer.access_token, now + answer.expires_in / 2, now + answer.expires_in)
            except BrokerError:
                if time.time() >= token.expires_at:
                    raise
                token = token._replace(renew_at=min(time.time() + RETRY_SECONDS, token.expires_at))
            _tokens[key] = token
        return token


def librdkafka_oauth(kafka: Kafka) -> dict[str, Any]:
    """The setting by which a client gets its tokens. Raises as `current_token` does, so that the cause is named."""
    first = current_token(kafka)

    def refresh(_: str | None) -> tuple[str, float, str, dict[str, str]]:
        """librdkafka calls it on a thread of its own, where it must not raise, and again before the expiry."""
        try:
            value, _renew_at, expires_at = current_token(kafka)
        except BrokerError as error:
            log.warning("%s", error)
            value, expires_at = first.value, 0
        return value, max(expires_at, time.time() + RETRY_SECONDS), kafka.username or "", kafka.extensions

    return {"oauth_cb": refresh}


def _fetch(kafka: Kafka) -> _Answer:
    form = {"grant_type": "client_credentials", **({"scope": kafka.scope} if kafka.scope else {})}
    request = urllib.request.Request(kafka.token_url or "", urlencode(form).encode())
    login = b64encode(f"{kafka.username}:{security.password(kafka)}".encode()).decode()
    request.add_unredirected_header("Authorization", f"Basic {login}")  # a redirect must not carry the secret away
    where = f"the token endpoint {kafka.token_url}"
    try:
        with urllib.request.urlopen(request, timeout=TIMEOUT, context=_ssl_context(kafka)) as response:
            return msgspec.json.decode(response.read(LARGEST_ANSWER), type=_Answer, strict=False)
    except HTTPError as error:
        error.close()
        if error.code >= 500 or error.code == 429:
            raise Unreachable(f"{where} answered {error.code}") from None
        fix = "check token_url, scope, username and the password"
        raise BrokerError(f"{where} refused the login: {fix} (HTTP {error.code})") from None
    except (OSError, http.client.HTTPException) as error:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise BrokerError(f"TLS with {where} failed: check token_ca_file ({cause.verify_message})") from None
        raise Unreachable(f"cannot reach {where}: {cause}") from None
    except msgspec.DecodeError:
        raise BrokerError(f"{where} gave no access token: check token_url") from None


def _ssl_context(kafka: Kafka) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=kafka.token_ca_file)
    except OSError as error:
        raise BadCredentials(f"token_ca_file must be a PEM certificate: {error.strerror}") from None
