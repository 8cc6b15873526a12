"""A broker that wants TLS, certificates or passwords, and enforces ACLs. Its plain listener is the administrator's."""

import subprocess
from pathlib import Path

from confluent_kafka.admin import (
    AclBinding,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from tests.support.kafka import Cluster
from tests.support.needs import free_port, need_program

PASSWORD = "sesame-7f3a-open"
KEY_PASSWORD = "latchkey-91c2"
SUPERUSER = "root"  # the only PLAIN user, and the name in the client's certificate


class SecuredCluster(Cluster):
    def __init__(self, folder):
        self.files = Path(folder)
        self.ports = {name: free_port() for name in ("TLS", "MUTUAL", "SASL_SSL", "SASL_PLAINTEXT")}
        self._make_certificates()
        (self.files / "password").write_text(PASSWORD + "\n")
        (self.files / "key_password").write_text(KEY_PASSWORD + "\n")
        super().__init__(folder)

    def _make_certificates(self):
        openssl = [need_program("openssl", "Debian: openssl"), "req", "-x509", "-newkey", "rsa:2048", "-days", "2"]
        signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
        for name, options in {
            "ca": ["-nodes", "-addext", "keyUsage=keyCertSign"],
            "stranger": ["-nodes"],
            "server": ["-nodes", *signed, "-addext", "subjectAltName=IP:127.0.0.1"],
            SUPERUSER: ["-passout", f"pass:{KEY_PASSWORD}", *signed],
        }.items():
            files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
            subprocess.run([*openssl, *files, *options], cwd=self.files, check=True, capture_output=True)
        pair = [(self.files / name).read_text() for name in ("server.key", "server.pem")]
        (self.files / "keystore.pem").write_text("".join(pair))

    def listeners(self, node):
        secured = {name: (name if name.startswith("SASL") else "SSL", port) for name, port in self.ports.items()}
        return super().listeners(node) | secured

    def server_settings(self, node):
        package = "org.apache.kafka.common.security"
        settings = super().server_settings(node) | {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.files / "keystore.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.files / "ca.pem",
            "listener.name.mutual.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": f"User:ANONYMOUS;User:{SUPERUSER};User:CN={SUPERUSER}",
        }
        for listener in ("sasl_ssl", "sasl_plaintext"):
            for mechanism, login in {
                "plain": f'plain.PlainLoginModule required user_{SUPERUSER}="{PASSWORD}"',
                "scram-sha-256": "scram.ScramLoginModule required",
                "scram-sha-512": "scram.ScramLoginModule required",
                # Kafka's own validator of unsigned tokens checks their expiry, and takes the user from them.
                "oauthbearer": 'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker"',
            }.items():
                settings[f"listener.name.{listener}.{mechanism}.sasl.jaas.config"] = f"{package}.{login};"
            # A session ends when its token expires.
            settings[f"listener.name.{listener}.oauthbearer.connections.max.reauth.ms"] = 3_600_000
        return settings

    def __enter__(self):
        super().__enter__()
        self.add_user(SUPERUSER)
        return self

    def add_user(self, name):
        """A SCRAM user with PASSWORD, who may do nothing yet."""
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            change = UserScramCredentialUpsertion(name, ScramCredentialInfo(mechanism, 4096), PASSWORD.encode())
            self.admin.alter_user_scram_credentials([change])[name].result()
        self._settle()
        return name

    def allow(self, user, acls):
        """Each ACL is (operation, "topic" or "group", name), as in ("DescribeConfigs", "topic", "prefix.*")."""
        bindings = [
            AclBinding(
                resource,
                name.removesuffix("*"),
                "prefixed" if name.endswith("*") else "literal",
                f"User:{user}",
                "*",
                operation.replace("Configs", "_configs"),
                "allow",
            )
            for operation, resource, name in acls
        ]
        for future in self.admin.create_acls(bindings).values():
            future.result()
        self._settle()

    def _settle(self):
        """The broker applies the controller's log in order: once it shows a new topic, it has all that came before."""
        self.create_topic(partitions=1)

    def access(self, way="SCRAM-SHA-512", user=SUPERUSER, tls=True):
        """The [kafka] keys for one way in: "TLS", "MUTUAL", or a SASL mechanism."""
        files = {"ca_file": "ca.pem"} if tls else {}
        keys = {} if tls else {"tls": False}
        if way == "MUTUAL":
            files |= {"certificate_file": f"{SUPERUSER}.pem", "key_file": f"{SUPERUSER}.key"}
            files |= {"key_password_file": "key_password"}
        elif way != "TLS":
            files |= {"password_file": "password"}
            keys |= {"sasl": way, "username": user}
            way = "SASL_SSL" if tls else "SASL_PLAINTEXT"
        paths = {key: str(self.files / name) for key, name in files.items()}
        return {"bootstrap": f"127.0.0.1:{self.ports[way]}", **keys, **paths}
