"""Jars from Maven, fetched once and kept outside the repository."""

import fcntl
import subprocess

from tests.support.needs import CACHE, need_program, unavailable

KAFKA_VERSION = "4.3.1"
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>local</groupId><artifactId>jars</artifactId><version>1</version><dependencies>{}</dependencies></project>"""
DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"


def classpath(artifact):
    """The class path of one of Apache Kafka's artifacts, with a logger: without one a failing broker says nothing."""
    need_program("java", "Debian: default-jre-headless")
    folder = CACHE / f"{artifact}-{KAFKA_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "libs").is_dir():
            fetch(folder, [("org.apache.kafka", artifact, KAFKA_VERSION), ("org.slf4j", "slf4j-simple", "1.7.36")])
    return str(folder / "libs" / "*")


def fetch(folder, dependencies):
    maven = need_program("mvn", "Debian: maven")
    (folder / "pom.xml").write_text(POM.format("".join(DEPENDENCY.format(*each) for each in dependencies)))
    command = [maven, "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=partial"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    if done.returncode:
        unavailable(f"Maven could not fetch Apache Kafka: {done.stdout[:500]}")
    (folder / "partial").rename(folder / "libs")
