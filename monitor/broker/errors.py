"""What goes wrong with Kafka, in words that say how to fix it."""

from typing import Literal

from confluent_kafka import KafkaError

from monitor.broker.settings import Kafka


class BrokerError(Exception):
    """Kafka refused, or cannot be reached. The message is fit to show to the user."""


class Unreachable(BrokerError):
    """No broker answered. Trying again may help."""


class BadCredentials(BrokerError):
    """A secret or a certificate that the configuration names cannot be used: a wrong configuration."""


class WrongTopic(BrokerError):
    """One of our topics, as it is or as it would be made, does not fit the configuration."""


class ActionRefused(BrokerError):
    """An action changed nothing: it is not valid, or names nothing that the monitor knows."""


class InvalidAction(ActionRefused):
    """An action is not valid, and was not sent."""


DENIED = {KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.GROUP_AUTHORIZATION_FAILED}


def missing_acl(kafka: Kafka, operation: str, resource: Literal["topic", "group"], name: str) -> BrokerError:
    who = f"User:{kafka.username}" if kafka.sasl else "this client"
    return BrokerError(f"Kafka denied access: allow {who} the operation {operation} on {resource} {name}")


def explain(kafka: Kafka, error: KafkaError, operation: str, topic: str) -> BrokerError:
    """The error for a failed operation on a topic. `operation` is the ACL's name for it: Read, Write, Create..."""
    # An idempotent producer that may write to no topic at all is refused as if by the cluster.
    no_writing = operation == "Write" and error.code() == KafkaError.CLUSTER_AUTHORIZATION_FAILED
    if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED or no_writing:
        return missing_acl(kafka, operation, "topic", topic)
    if error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
        return missing_acl(kafka, "Read", "group", kafka.group)
    return BrokerError(f"{operation} on topic {topic} at {kafka.bootstrap} failed: {error.str()}")


def explain_group(kafka: Kafka, error: KafkaError, operation: str) -> BrokerError:
    """The error for a failed operation on the monitor's consumer group."""
    if error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
        return missing_acl(kafka, operation, "group", kafka.group)
    return BrokerError(f"{operation} on group {kafka.group} at {kafka.bootstrap} failed: {error.str()}")


def not_connected(kafka: Kafka, errors: list[KafkaError]) -> BrokerError:
    """The error for a failure to connect, from what the client reported meanwhile."""
    reported = {error.code(): error.str() for error in errors}
    where = f"Kafka at {kafka.bootstrap}"
    if KafkaError._AUTHENTICATION in reported:
        fix = "check sasl, username and the password"
        return BrokerError(f"{where} refused the login: {fix} ({reported[KafkaError._AUTHENTICATION]})")
    # Under TLS 1.3 a broker turns a client's certificate down only after the handshake, as a failure to receive.
    refusals = [error.str() for error in errors if error.code() == KafkaError._SSL or "SSL alert" in error.str()]
    if refusals:
        fix = "check tls, ca_file, certificate_file and the broker's name"
        return BrokerError(f"TLS with {where} failed: {fix} ({refusals[-1]})")
    cause = reported.get(KafkaError._RESOLVE) or reported.get(KafkaError._TRANSPORT) or "no answer"
    return Unreachable(f"cannot reach {where} over {kafka.protocol}: check bootstrap, tls and sasl ({cause})")
