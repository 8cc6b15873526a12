"""Who may see the console and act in it. Every request goes to a console of the test's own, on loopback."""

import base64
import dataclasses
import hashlib
import stat
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from monitor.cli import app
from monitor.console import routes, sessions, users
from monitor.console.api import actions
from tests.console.sites import PLANT, file_site, serving

PASSWORD = "correct hörse"
DATA_PATHS = [path.replace("{id}", "x") for path in (*routes.LOOKUPS, *routes.SCANS, *routes.ANALYSES, "/api/status")]


@pytest.fixture
def sent(monkeypatch):
    """The actions that would have gone to Kafka."""
    found = []
    monkeypatch.setattr(actions, "send_action", lambda kafka, action: found.append(action))
    return found


@pytest.fixture
def live(site, sent):
    return dataclasses.replace(site, live=SimpleNamespace(health=lambda: {"problem": None}))


@pytest.fixture
def note(site):
    return {"action": "note", "incident": site.history.incidents()[0].id, "reason": "seen", "by": "someone else"}


@pytest.fixture
def users_file(tmp_path, monkeypatch):
    monkeypatch.setattr(users, "SCRYPT_N", 16)
    users.write_user(tmp_path / "users", "ann", "operator", PASSWORD)
    users.write_user(tmp_path / "users", "vic", "viewer", PASSWORD)
    return tmp_path / "users"


def basic(name, password=PASSWORD):
    return {"Authorization": "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()}


def sign_in(client, name):
    return {
        "Cookie": client.ask("/api/login", {"name": name, "password": PASSWORD}).headers["Set-Cookie"].split(";")[0]
    }


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "foreign.example"}, 403),
        ({"Host": "127.0.0.1.foreign.example"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Host": "localhost:port"}, 400),
        ({"X_Forwarded_For": "192.0.2.1"}, 403),
        ({"Origin": "http://foreign.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "script"}, 403),
        ({"Sec_Fetch_Site": "same-site", "Sec_Fetch_Dest": "iframe"}, 403),
        ({"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"}, 200),
    ],
)
def test_loopback_answers_its_own_pages_and_links_only(console, headers, status):
    assert console.ask("/api/incidents", **headers).status == status


def test_another_site_cannot_act(live, sent, note):
    with serving(live) as client:
        assert client.ask("/api/actions", note, Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document").status == 403
        assert client.ask("/api/actions", note, Origin="http://foreign.example").status == 403
        assert client.ask("/api/actions", note, Content_Type="text/plain").status == 415
        assert sent == []
        assert client.ask("/api/actions", note, Origin=client.url).status == 202
    assert [action.by for action in sent] == ["someone else"]


def test_a_file_is_read_only(console, sent, note):
    assert (console.ask("/api/actions", note).status, console.get("/api/status")["may_act"], sent) == (403, False, [])


@pytest.mark.parametrize(
    ("bind", "table", "words"),
    [
        ("0.0.0.0:0", "", "say who may come in"),
        ("[::]:0", "", "say who may come in"),
        ("127.0.0.1:0", 'hosts = ["console.example"]', "say who may come in"),
        ("127.0.0.1:0", 'users = "u"\nproxy_header = "X-User"', "keep one"),
        ("127.0.0.1:0", 'users = "no-such-file"', "cannot read the users file"),
        ("127.0.0.1:0", 'proxy_header = "X-User"\nproxies = ["proxy"]', "proxies"),
        ("127.0.0.1:0", 'timezone = "Mars"', "Mars"),
        ("127.0.0.1:0", "", "[history]"),
        ("8070", "", "a host and a port"),
    ],
)
def test_unsafe_or_wrong_settings_are_refused_at_the_start(tmp_path, bind, table, words):
    (tmp_path / "c.toml").write_text(f"[console]\n{table}")
    result = CliRunner().invoke(app, ["console", "--config", str(tmp_path / "c.toml"), "--bind", bind])
    assert (result.exit_code, words in result.stderr) == (2, True), result.stderr


def test_with_users_no_data_is_given_without_a_password(live, users_file):
    with serving(live, users=str(users_file)) as client:
        for headers in (
            {},
            basic("ann", "wrong"),
            basic("nobody"),
            {"Authorization": "Basic é"},
            {"Cookie": "monitor_session=x"},
        ):
            assert {client.ask(path, **headers).status for path in DATA_PATHS} == {401}
        assert client.ask("/incidents/a?b=c").headers["Location"] == "/login?next=%2Fincidents%2Fa%3Fb%3Dc"
        assert [client.ask(path).status for path in ("/login", "/health", "/static/main.js")] == [200] * 3
        assert client.ask("/static/../users.py").status in (303, 403, 404)
        assert client.ask("/api/incidents", **basic("vic")).status == 200


def test_operators_act_under_their_own_name_and_viewers_not_at_all(live, users_file, sent, note):
    with serving(live, users=str(users_file), anonymous=True) as client:
        assert client.ask("/api/incidents").status == 200
        statuses = [
            client.ask("/api/actions", note, **who).status
            for who in ({}, sign_in(client, "vic"), sign_in(client, "ann"))
        ]
    assert (statuses, [action.by for action in sent]) == ([403, 403, 202], ["ann"])


@pytest.mark.parametrize("end", ["sign out", "new password", "deleted", "broken file", "idle"])
def test_a_session_ends(live, users_file, monkeypatch, end):
    with serving(live, users=str(users_file)) as client:
        cookie = sign_in(client, "ann")
        assert client.ask("/api/status", **cookie).json["user"] == "ann"
        {
            "sign out": lambda: client.ask("/api/logout", {}, **cookie),
            "new password": lambda: users.write_user(users_file, "ann", "operator", "another one"),
            "deleted": lambda: users_file.write_text(""),
            "broken file": lambda: users_file.write_text(users_file.read_text() + "ann"),
            "idle": lambda: monkeypatch.setattr(sessions, "IDLE_SECONDS", 0),
        }[end]()
        assert client.ask("/api/status", **cookie).status == 401


def test_the_cookie_is_hidden_from_scripts_and_from_plain_http_behind_tls(live, users_file):
    with serving(live, users=str(users_file)) as client:
        login = {"name": "ann", "password": PASSWORD}
        cookie = client.ask("/api/login", login, Origin=f"https://127.0.0.1:{client.port}").headers["Set-Cookie"]
    assert {"HttpOnly", "SameSite=Lax", "Secure"} <= set(cookie.split("; "))


def test_a_header_counts_only_from_a_listed_proxy(live, sent, note):
    with serving(live, proxy_header="X-User", proxies=("192.0.2.0/24",), operators=("*",)) as client:
        assert client.ask("/api/incidents", X_User="ann").status == 403
    with serving(live, proxy_header="X-User", operators=("ann",), hosts=("Console.example",)) as client:
        assert client.ask("/api/incidents").status == 403
        assert client.ask("/api/incidents", X_User="vic", Host="console.example").status == 200
        assert client.ask("/api/incidents", X_User="vic", Host="foreign.example").status == 403
        assert client.ask("/api/incidents", X_User="ann", x_user="vic").status == 403
        assert [client.ask("/api/actions", note, X_User=name).status for name in ("vic", "ann")] == [403, 202]
    assert [action.by for action in sent] == ["ann"]


def test_the_command_stores_a_salted_scrypt_hash_that_only_the_owner_can_read(tmp_path):
    def add(name, password):
        return CliRunner().invoke(app, ["user", name, "--users", str(tmp_path / "users")], input=password + "\n")

    assert [
        add(*each).exit_code for each in (("ann", PASSWORD), ("bo", PASSWORD), ("a:b", PASSWORD), ("cy", "short"))
    ] == [0, 0, 2, 2]
    first, second = [line.split("$") for line in (tmp_path / "users").read_text().splitlines()]
    expected = hashlib.scrypt(PASSWORD.encode(), salt=bytes.fromhex(first[1]), n=16384, r=8, p=5, dklen=32)
    assert (first[0], first[2], first[2] != second[2]) == ("ann:operator:scrypt", expected.hex(), True)
    assert stat.S_IMODE((tmp_path / "users").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"by": " "}, "your name"),
        ({"reason": ""}, "write a note"),
        ({"cause": "gremlins"}, "tool wear"),
        ({"incident": None}, "either"),
        ({"incident": "x"}, "no such incident"),
        ({"action": "retire"}, "retire"),
    ],
)
def test_a_wrong_action_is_explained_and_not_sent(live, sent, note, change, words):
    with serving(live) as client:
        assert words in client.ask("/api/actions", note | change).json["error"]
    assert sent == []


def test_an_action_on_a_track_ends_no_incident_of_another(tmp_path, sent):
    events = [{"machine": "m", "result": "pass"}, *({"machine": "m", "stream": "2", "result": "fail"},) * 9]
    with file_site(tmp_path, events, PLANT) as site, serving(dataclasses.replace(site, live=object())) as client:
        tracks = {track["stream"]: track for track in client.get("/api/tracks")}
        asked = [{"action": "reset", "track": tracks[stream]["id"], "by": "ann"} for stream in ("", "2")]
        assert [client.ask("/api/actions", each).status for each in asked] == [400, 202]
    assert [(action.stream, action.incident) for action in sent] == [("2", tracks["2"]["incident"])]
