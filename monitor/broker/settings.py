"""The [kafka] and [http] tables. They hold no secret, only where to find one, so they are safe to print."""

import os
import re
from collections.abc import Collection
from datetime import datetime
from typing import Literal, get_args

import msgspec
from msgspec.structs import force_setattr

from monitor.core.profiles import require

Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"]

TOPIC_NAME = re.compile(r"(?!\.\.?$)[A-Za-z0-9._-]{1,249}")
ADDRESS = re.compile(r"(?:\[(?P<v6>[0-9A-Fa-f:.]+)\]|(?P<host>[A-Za-z0-9._-]+)):(?P<port>[0-9]{1,5})")
TLS_FILES = ("ca_file", "certificate_file", "key_file", "key_password_file")
FROM_ENVIRONMENT = ("bootstrap", "sasl", "username", "password_file", "token_url", "scope", "token_ca_file", *TLS_FILES)
# On a record of the actions topic: JSON that gives, for each input topic, where each partition ended when it was sent.
AFTER_HEADER = "line-monitor-after"
OWN_SUFFIXES = ("decisions", "invalid", "packets", "snapshots", "actions", "history")


def split_address(address: str, key: str) -> tuple[str, int]:
    # The value is not quoted back: an address written as a URL may hold a password.
    match = ADDRESS.fullmatch(address.strip())
    if not match or int(match["port"]) > 65535:
        raise ValueError(f"{key} must be a host and a port with no scheme, such as localhost:9092 or [::1]:9092")
    return match["v6"] or match["host"], int(match["port"])


class Kafka(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A variable such as MONITOR_BOOTSTRAP overrides the key of its name, for each key in FROM_ENVIRONMENT."""

    bootstrap: str = "localhost:9092"
    topics: tuple[str, ...] = ("inspections",)  # one that starts with ^ is a regular expression
    group: str = "line-monitor"
    decisions: str = ""  # GROUP.decisions unless given
    invalid: str = ""  # GROUP.invalid unless given
    shards: int = 8
    replication: int | None = None  # 3, or as many brokers as there are
    since: datetime | None = None
    session_timeout: float = 20.0
    snapshot_every: float = 60.0

    tls: bool | None = None  # on with any key below, so that no password travels in the clear by default
    ca_file: str | None = None
    certificate_file: str | None = None
    key_file: str | None = None
    key_password_file: str | None = None
    sasl: Mechanism | None = None
    username: str | None = None
    password_file: str | None = None
    # For OAUTHBEARER, where `username` is the client's id and the password its secret.
    token_url: str | None = None
    token_ca_file: str | None = None
    scope: str | None = None
    extensions: dict[str, str] = {}  # sent to the broker beside the token

    def __post_init__(self) -> None:
        for key in FROM_ENVIRONMENT:
            if value := os.environ.get(f"MONITOR_{key.upper()}"):
                force_setattr(self, key, value)
        for key in ("decisions", "invalid"):
            force_setattr(self, key, getattr(self, key) or f"{self.group}.{key}")
        force_setattr(self, "bootstrap", self.bootstrap.replace(" ", ""))
        for address in self.servers:
            split_address(address, "each address in bootstrap")
        self._check_topics()
        self._check_numbers()
        self._check_security()
        self._check_oauth()

    @property
    def servers(self) -> list[str]:
        return self.bootstrap.split(",")

    @property
    def packets(self) -> str:
        """The internal topic between route and judge."""
        return f"{self.group}.packets"

    @property
    def snapshots(self) -> str:
        """The changelog of the table of snapshots."""
        return f"{self.group}.snapshots"

    @property
    def actions(self) -> str:
        """What people do through the commands and the console, as native JSON."""
        return f"{self.group}.actions"

    @property
    def history(self) -> str:
        """Each judged event with its evidence. It is written only with a [history] table."""
        return f"{self.group}.history"

    @property
    def own_topics(self) -> tuple[str, ...]:
        return self.decisions, self.invalid, self.packets, self.snapshots, self.actions, self.history

    def inputs_among(self, topics: Collection[str]) -> list[str]:
        """The input topics among all those of a cluster. A pattern leaves out the topics of every monitor there."""
        existing = set(topics)
        groups = [name.removesuffix(".packets") for name in existing if name.endswith(".packets")]
        monitors = [group for group in groups if f"{group}.snapshots" in existing]
        outputs = {f"{group}.{suffix}" for group in monitors for suffix in OWN_SUFFIXES}
        return sorted(filter(self.is_input, existing - outputs.difference(self.topics)))

    def is_input(self, topic: str) -> bool:
        """A wide pattern never takes in Kafka's topics or ours, which would feed the monitor its own output."""
        if topic in self.own_topics or topic.startswith("__"):
            return False
        return any(self.names(entry, topic) for entry in self.topics)

    @staticmethod
    def names(entry: str, topic: str) -> bool:
        """Whether an entry of `topics` is this topic's name, or a pattern that matches it."""
        return bool(re.match(entry, topic)) if entry.startswith("^") else entry == topic

    @property
    def protocol(self) -> str:
        """Kafka's name for the way in."""
        encrypted = self.tls if self.tls is not None else bool(self.sasl or self.ca_file or self.certificate_file)
        channel = "SSL" if encrypted else "PLAINTEXT"
        return f"SASL_{channel}" if self.sasl else channel

    def _check_topics(self) -> None:
        require(self.topics, 'topics is empty: name at least one, such as topics = ["inspections"]')
        require(len(self.group) <= 200, "group is too long: use at most 200 characters")
        names = [("group", self.group), ("decisions", self.decisions), ("invalid", self.invalid)]
        for topic in self.topics:
            if not topic.startswith("^"):
                names.append(("topics", topic))
                require(topic not in self.own_topics, f"topics holds {topic!r}, which the monitor writes: take it out")
                continue
            try:
                re.compile(topic)
            except re.error as error:
                raise ValueError(f"topics: {topic!r} is not a regular expression: {error}") from None
        for key, name in names:
            require(TOPIC_NAME.fullmatch(name), f"{key}: {name!r} may hold only letters, digits, '.', '_' and '-'")
        distinct = len(set(self.own_topics)) == len(self.own_topics)
        require(distinct, "decisions and invalid must each be a topic of its own: rename one")

    def _check_numbers(self) -> None:
        require(1 <= self.shards <= 256, "shards must be from 1 to 256")
        require(self.replication is None or 1 <= self.replication <= 32, "replication must be from 1 to 32")
        require(1 <= self.session_timeout <= 1800, "session_timeout must be from 1 to 1800 seconds")
        require(0 < self.snapshot_every <= 3600, "snapshot_every must be above 0 and at most 3600 seconds")
        require(not self.since or self.since.tzinfo, "since needs a time zone, as in since = 2027-01-02T08:00:00Z")

    def _check_security(self) -> None:
        mechanisms = ", ".join(get_args(Mechanism))
        require(self.sasl in (None, *get_args(Mechanism)), f"sasl must be one of {mechanisms}")
        require(self.username or not self.sasl, "sasl needs a username: set it, or MONITOR_USERNAME")
        require(self.sasl or not (self.username or self.password_file), f"a login needs sasl: one of {mechanisms}")
        require(bool(self.certificate_file) == bool(self.key_file), "give certificate_file and key_file together")
        for key in TLS_FILES:
            require(self.tls is not False or not getattr(self, key), f"{key} is unused with tls = false: take one out")

    def _check_oauth(self) -> None:
        if self.sasl != "OAUTHBEARER":
            for key in ("token_url", "token_ca_file", "scope", "extensions"):
                require(not getattr(self, key), f'{key} is unused without sasl = "OAUTHBEARER"')
            return
        scheme = "https?" if self.tls is False else "https"
        require(
            re.fullmatch(rf"{scheme}://[^\s/@]+(/[!-~]*)?", self.token_url or ""),
            "OAUTHBEARER needs a token_url such as https://login.example/token; http:// also needs tls = false",
        )
        for name, value in self.extensions.items():
            valid = re.fullmatch("[A-Za-z]+", name) and re.fullmatch("[!-~]+", value) and "," not in value
            require(valid, "extensions: a name is letters, and a value is ASCII with no space or comma")


class Http(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    bind: str = "127.0.0.1:6066"

    def __post_init__(self) -> None:
        force_setattr(self, "bind", os.environ.get("MONITOR_HTTP_BIND") or self.bind)
        split_address(self.bind, "bind")

    @property
    def address(self) -> tuple[str, int]:
        return split_address(self.bind, "bind")

    @property
    def url(self) -> str:
        """Where a client on the same host finds the worker."""
        return local_url(*self.address)


def local_url(host: str, port: int) -> str:
    """Where a client on the same host finds a server that listens at this address."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
