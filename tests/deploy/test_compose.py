"""What breaks a first `docker compose up` although `docker compose config` accepts it."""

import re
import stat
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import pytest

from monitor import config
from tests.deploy.programs import DEPLOY, ROOT, RULE_FILES, compose, load, program, run
from tests.support.needs import unavailable

OWN_BROKER = "deploy/own-broker.yml"
CONSOLE_FILES = ("MONITOR_HISTORY", "MONITOR_CONSOLE_USERS")


@pytest.fixture(scope="module")
def services():
    return compose()


@pytest.fixture(scope="module", params=[(), (OWN_BROKER,)], ids=["simulated", "own-broker"])
def either(request):
    return compose(*request.param)


def mounts(service, kind):
    return [mount for mount in service.get("volumes", []) if mount["type"] == kind]


def outside(service, path):
    """The file of the repository that a container sees at a path."""
    [mount] = [mount for mount in mounts(service, "bind") if PurePosixPath(path).is_relative_to(mount["target"])]
    return Path(mount["source"]) / PurePosixPath(path).relative_to(mount["target"])


def flags(service):
    return dict(flag.split("=", 1) for flag in service["command"])


def test_whatever_is_mounted_is_in_git_readable_by_anyone_and_read_only(either):
    if not (ROOT / ".git").exists():
        unavailable("this is not a git clone")
    binds = [mount for service in either.values() for mount in mounts(service, "bind")]
    assert binds and all(mount["read_only"] for mount in binds)
    for source in [Path(mount["source"]) for mount in binds]:
        run(program("git"), "ls-files", "--error-unmatch", source, cwd=ROOT)
        for path in [source, *source.rglob("*")]:
            needed = stat.S_IROTH | stat.S_IXOTH * path.is_dir()
            assert path.stat().st_mode & needed == needed, path


def test_each_program_finds_its_configuration(either):
    for name in ("prometheus", "alertmanager"):
        assert outside(either[name], flags(either[name])["--config.file"]) == DEPLOY / name / f"{name}.yml"
    for name in {"monitor", "console", "simulator"} & either.keys():
        assert config.load(outside(either[name], either[name]["command"][-1])).profiles
    grafana = either["grafana"]
    assert outside(grafana, "/etc/grafana/provisioning/datasources/prometheus.yml").is_file()
    [provider] = load(outside(grafana, "/etc/grafana/provisioning/dashboards/line-monitor.yml"))["providers"]
    home = outside(grafana, grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert home.is_file() and home.parent == outside(grafana, provider["options"]["path"])


def test_what_must_last_is_on_a_named_volume(services):
    paths = {
        "kafka": services["kafka"]["environment"]["KAFKA_LOG_DIRS"],
        "prometheus": flags(services["prometheus"])["--storage.tsdb.path"],
        "alertmanager": flags(services["alertmanager"])["--storage.path"],
    }
    for name, path in paths.items():
        assert [mount["target"] for mount in mounts(services[name], "volume") if mount["source"]] == [path]


def test_each_address_names_a_service_and_a_port_inside_it(services):
    prometheus, kafka = load("prometheus/prometheus.yml"), services["kafka"]["environment"]
    [dns] = prometheus["scrape_configs"][0]["dns_sd_configs"]
    [source] = load("grafana/provisioning/datasources/prometheus.yml")["datasources"]
    addresses = [
        f"{dns['names'][0]}:{dns['port']}",
        urlsplit(source["url"]).netloc,
        *prometheus["alerting"]["alertmanagers"][0]["static_configs"][0]["targets"],
        kafka["KAFKA_CONTROLLER_QUORUM_VOTERS"].partition("@")[2],
        services["kafka"]["healthcheck"]["test"][-1],
        *(services[name]["environment"]["MONITOR_BOOTSTRAP"] for name in ("monitor", "console", "simulator")),
    ]
    listening = {f"{name}:{port['target']}" for name, each in services.items() for port in each.get("ports", [])}
    listening |= {f"kafka:{port}" for port in re.findall(r"://:(\d+)", kafka["KAFKA_LISTENERS"])}
    listening |= {"monitor:" + re.search(r"HTTP_BIND=0\.0\.0\.0:(\d+)", (DEPLOY / "Dockerfile").read_text())[1]}
    assert set(addresses) <= listening


def test_kafka_tells_containers_and_the_host_an_address_that_each_can_reach(services):
    [port] = services["kafka"]["ports"]
    assert services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"].split(",") == [
        "CONTAINERS://" + services["monitor"]["environment"]["MONITOR_BOOTSTRAP"],
        f"HOST://{port['host_ip']}:{port['published']}",
    ]
    assert f"HOST://:{port['target']}" in services["kafka"]["environment"]["KAFKA_LISTENERS"]


def test_ports_are_unique_and_on_loopback(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert len({port["published"] for port in ports}) == len(ports)
    links = load("prometheus/prometheus.yml")["global"]["external_labels"]
    assert links == {
        name: "http://localhost:" + services[name]["ports"][0]["published"] for name in ("grafana", "console")
    }


def test_workers_can_be_scaled(either):
    assert not {"ports", "container_name", "hostname"} & either["monitor"].keys()
    assert not mounts(either["monitor"], "volume")


def test_services_are_pinned_restart_and_have_time_to_stop(services):
    for service in services.values():
        assert service["restart"] == "unless-stopped" and service["stop_grace_period"]
        assert "build" in service or re.search(r":v?\d+\.\d+\.\d+$", service["image"])
    assert all(isinstance(each.get("command", []), list) for each in load("../docker-compose.yml")["services"].values())


def test_health_checks_exist_and_use_a_tool_of_their_image(services):
    awaited = {name for service in services.values() for name in service.get("depends_on", {})}
    tools = {name: tuple(each["healthcheck"]["test"][:2]) for name, each in services.items() if "healthcheck" in each}
    assert awaited <= tools.keys()
    ours = dict.fromkeys(("monitor", "console"), ("CMD", "python"))
    assert tools == {"kafka": ("CMD", "/opt/kafka/bin/kafka-broker-api-versions.sh"), **ours}


def test_grafana_has_no_administrator(services):
    environment = services["grafana"]["environment"]
    assert environment["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"
    assert environment["GF_AUTH_ANONYMOUS_ORG_ROLE"] == "Viewer"


def test_a_plants_own_broker_replaces_kafka_and_the_simulator(tmp_path):
    own = compose(OWN_BROKER)
    assert own.keys() == {"monitor", "console", "prometheus", "alertmanager", "grafana"}
    chosen = compose(OWN_BROKER, PLANT=str(tmp_path), MONITOR_BOOTSTRAP="hall-b:9093")
    for name in ("monitor", "console"):
        assert "depends_on" not in own[name]
        assert {key for key, value in own[name]["environment"].items() if value} <= set(CONSOLE_FILES)
        assert chosen[name]["environment"]["MONITOR_BOOTSTRAP"] == "hall-b:9093"
        assert outside(chosen[name], chosen[name]["command"][-1]) == tmp_path / "monitor.toml"


def test_workers_record_and_the_console_keeps_its_files_on_a_volume(either):
    [volume] = mounts(either["console"], "volume")
    assert either["monitor"]["environment"]["MONITOR_HISTORY"]
    for key in CONSOLE_FILES:
        assert PurePosixPath(either["console"]["environment"][key]).is_relative_to(volume["target"])


def test_promtool_accepts_the_configuration_and_finds_every_rule_file():
    checked = run(program("promtool"), "check", "config", "--lint-fatal", DEPLOY / "prometheus" / "prometheus.yml")
    assert f"{len(RULE_FILES)} rule files found" in checked.stdout


def test_no_file_counts_on_variables_that_its_program_does_not_expand():
    paths = [*(DEPLOY / "prometheus").rglob("*.yml"), *(DEPLOY / "alertmanager").rglob("*.yml")]
    assert paths and [path for path in paths if "${" in path.read_text()] == []
