"""The console's pages on a file, as a real browser shows them."""

import re
from urllib.parse import quote

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from monitor.console import users
from tests.console.sites import HOSTILE, serving
from tests.support.browser import accessibility_faults, overflowing, ready, resize, show, texts, wait_text
from tests.support.needs import wait_for

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def paths(console):
    """Every kind of page, by a name."""
    tracks = {track["machine"]: track["id"] for track in console.get("/api/tracks")}
    incidents = {one["machine"]: one["id"] for one in console.get("/api/incidents")}
    return {
        "plant": "/",
        "hall": "/?hall=1",
        "hostile machine": f"/machines?machine={quote(HOSTILE, safe='')}",
        "lathe": f"/tracks/{tracks['lathe']}",
        "goods-in": f"/tracks/{tracks['goods-in']}",
        "incidents": "/incidents",
        "incident": f"/incidents/{incidents['press']}",
        "hostile incident": f"/incidents/{incidents[HOSTILE]}",
        "lots": "/lots",
        "lot": f"/lots?track={tracks['goods-in']}&lot=D1",
        "hostile part": f"/parts?serial={quote('=1+<b>')}",
    }


def prefer(page, scheme):
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


def click(page, selector):
    page.find_element("css selector", selector).click()


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_every_page_fits_is_accessible_and_keeps_text_as_text(browser, console, paths, width, scheme):
    resize(browser, width, 850)
    prefer(browser, scheme)
    for name, path in paths.items():
        (text,) = texts(show(browser, console.url + path), "main")
        assert (name, texts(browser, "#trouble p, main img, bdi *"), overflowing(browser)) == (name, [], [])
        assert not re.search(r"NaN|Infinity|undefined|null|\[object|Nothing to show", text), name
        assert "hostile" not in name or HOSTILE in text
        assert (name, accessibility_faults(browser)) == (name, [])
        hosts = browser.execute_script(
            "return performance.getEntriesByType('resource').map(e => new URL(e.name).origin)"
        )
        assert set(hosts) == {console.url}


def test_a_search_filters_as_one_types_and_is_kept_in_the_link(browser, console):
    for path, rows in (("/", ".tile b"), ("/incidents", "td a")):
        show(browser, console.url + path).find_element("name", "search").send_keys("PRES")
        wait_for(lambda rows=rows: texts(browser, rows) == ["press"], "the search", 20)
        assert texts(show(browser, browser.current_url), rows) == ["press"]


def test_the_keyboard_zooms_to_a_single_part_and_the_link_keeps_the_view(browser, console, paths):
    chart = show(browser, console.url + paths["lathe"]).find_element("css selector", ".plots")
    for shown in ("2,251", "2,813"):
        chart.send_keys(Keys.END, "+")
        wait_text(browser, ".caption", f"readings {shown} to 3,000")
    show(browser, browser.current_url).find_element("css selector", ".plots").send_keys(Keys.END, Keys.LEFT)
    assert texts(browser, ".readout dd")[:3] == ["2,999", "2027-01-04 23:19:50", "S2999"]  # 14:19:50 in UTC
    browser.find_element("link text", "S2999").click()
    wait_text(browser, "h1", "Part S2999")
    assert texts(ready(browser), "td:first-child") == ["press", "lathe / diameter"]


def test_dragging_zooms_and_the_capability_follows(browser, console, paths):
    plot = show(browser, console.url + paths["lathe"]).find_element("css selector", ".u-over")
    ActionChains(browser).move_to_element(plot).click_and_hold().move_by_offset(60, 0).move_by_offset(
        40, 0
    ).release().perform()
    wait_for(lambda: "first_part" in browser.current_url, "the zoom", 20)
    first, last = map(int, re.findall(r"_part=(\d+)", browser.current_url))
    assert 1450 < first < 1550 < last < 1900
    wait_text(browser, ".caption", f"{first:,} to {last:,}")
    wait_text(browser, ".stack .facts", f"Readings{last - first + 1}")


def test_a_tap_on_a_phone_reads_the_chart(browser, console, paths):
    resize(browser, 390, 850)
    plot = show(browser, console.url + paths["incident"]).find_element("css selector", ".u-over")
    box = browser.execute_script("arguments[0].scrollIntoView(); return arguments[0].getBoundingClientRect()", plot)
    for kind, points in (("touchStart", [{"x": box["x"] + 100, "y": box["y"] + 50}]), ("touchEnd", [])):
        browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    wait_text(browser, ".readout", "against good")


def test_limit_lines_carry_their_values_and_the_suspect_range_is_drawn(browser, console, paths):
    show(browser, console.url + paths["lathe"])
    browser.execute_script(
        """window.drawn = [];
        const canvas = CanvasRenderingContext2D.prototype;
        for (const name of ["fillText", "fillRect"]) {
            const draw = canvas[name];
            canvas[name] = function (...given) { drawn.push(given); draw.apply(this, given); };
        }"""
    )
    click(browser, ".tools button:last-child")
    drawn = wait_for(lambda: browser.execute_script("return drawn.length && drawn"), "a new drawing", 20)
    assert {"USL 74.06", "LSL 73.94", "mean limit 74.03", "baseline 74", "▼"} <= {given[0] for given in drawn}
    width = browser.find_element("css selector", ".u-over").rect["width"]
    since = console.get("/api/incidents?machine=lathe")[0]["since_part"]
    assert any(len(given) == 4 and abs(given[2] / width - (3020 - since) / 3020) < 0.002 for given in drawn)


def test_the_hold_list_follows_the_chosen_cause(browser, console, paths):
    show(browser, console.url + paths["incident"])
    assert texts(browser, "#why [aria-pressed=true]") == ["cavity 3"]
    Select(browser.find_element("css selector", "#hold select")).select_by_visible_text(
        "Every part in the plant with cavity 3"
    )
    wait_text(browser, "#hold .figures", "750 parts")
    link = show(browser, browser.current_url).find_element("link text", "Download CSV").get_attribute("href")
    assert console.ask(link.removeprefix(console.url)).body.count(b"\n") == 751


def test_a_dark_screen_prints_its_charts_in_dark_ink(browser, console, paths):
    prefer(browser, "dark")
    show(browser, console.url + paths["incident"])
    darkest = """const canvas = document.querySelector("canvas");
        const {data} = canvas.getContext("2d").getImageData(0, 0, 60, canvas.height);  // the axis' labels
        return Math.min(...data.filter((red, i) => i % 4 === 0 && data[i + 3] > 200));"""
    assert browser.execute_script(darkest) > 140
    assert browser.execute_script('dispatchEvent(new Event("beforeprint"));' + darkest) < 100
    assert "Times are in Asia/Tokyo" in texts(browser, "main > .print")[0]


def test_signing_in_leads_back_to_the_link_but_never_to_another_site(browser, site, paths, tmp_path):
    users.write_user(tmp_path / "users", "ann", "viewer", "correct horse")

    def sign_in(url, password="correct horse"):
        show(browser, url).find_element("name", "name").send_keys("ann", Keys.TAB, password, Keys.ENTER)

    with serving(site, users=str(tmp_path / "users")) as client:
        sign_in(client.url + paths["incident"], "wrong")
        wait_text(browser, "main", "the name or the password is wrong")
        assert accessibility_faults(browser) == []
        sign_in(client.url + paths["incident"])
        wait_text(browser, "h1", "press")
        click(ready(browser), "#visitor button")
        wait_text(browser, "h1", "Sign in")
        sign_in(f"{client.url}/login?next=//localhost:{client.port}/lots")
        wait_text(browser, "h1", "in alarm")
        assert browser.current_url == client.url + "/"
    wait_text(browser, "#trouble", "This page is not current")
