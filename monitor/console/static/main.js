// The frame around every page: which page to show, the monitor's health, and who is signed in.

import { failures, firstAnswers, loginAddress, poll, post, readStatus, status, watch } from "./api.js";
import { button, html, named, update } from "./dom.js";
import { clock, commas, counted, useZone } from "./format.js";

const [, section, id] = location.pathname.split("/");
const PAGES = {
  "": "plant",
  machines: "machine",
  tracks: "track",
  incidents: id ? "incident" : "incidents",
  lots: "lots",
  parts: "part",
  login: "login",
};

function troubles() {
  const { problem, workers } = status.health ?? {};
  const stale = [...new Set(failures.values())].map((message) => `This page is not current: ${message}.`);
  if (failures.has(status)) return [`${stale[0]}${status.now ? ` It last did at ${clock(status.now)}.` : ""}`];
  return [
    ...stale,
    problem && `The history is not being stored: ${problem}`,
    workers === 0 && "No worker is running, so nothing is being judged.",
  ].filter(Boolean);
}

function showHealth() {
  const found = troubles();
  const { caught_up, lag, workers } = status.health ?? {};
  update(
    document.getElementById("trouble"),
    found.map((text) => html("p", {}, text)),
  );
  document.body.classList.toggle("stale", failures.has(status));
  if (!status.now) return;
  const [tone, word] = found.length
    ? ["g2", "Not live"]
    : caught_up
      ? ["g0", "Live"]
      : ["g1", `Catching up, ${commas(lag ?? 0)} to go`];
  const state = status.live
    ? [
        html("b", { class: `pulse ${tone}` }, word),
        workers > 0 && html("span", {}, counted(workers, "worker")),
        html("span", {}, `${clock(status.now).slice(11)} ${status.zone}`),
      ]
    : [html("b", {}, named(status.source)), html("span", {}, `read-only, times in ${status.zone}`)];
  update(document.getElementById("state"), state);
}

function showVisitor() {
  const signOut = () => post("/api/logout", {}).then(() => location.reload());
  const login =
    status.has_login && (status.user ? button("Sign out", signOut) : html("a", { href: loginAddress() }, "Sign in"));
  update(document.getElementById("visitor"), status.user && named(status.user), login);
}

async function showPage(page, main) {
  for (await readStatus(); failures.has(status); await readStatus()) {
    showHealth();
    await new Promise((resolve) => setTimeout(resolve, 2000));
  }
  useZone(status.zone);
  showHealth();
  showVisitor();
  const apology = html("div");
  let shown = false;
  // A link from an alert can arrive before its incident is stored, so a page that fails is tried again with new data.
  await watch(async () => {
    if (shown) return;
    try {
      await (await page).show(main, id);
      shown = true;
      apology.remove();
    } catch (error) {
      update(apology, html("h1", {}, "Nothing to show"), html("p", {}, `Sorry: ${error.message}.`));
      main.append(apology);
    }
  }).first;
  await firstAnswers();
  showHealth();
  poll(showHealth);
}

const page = import(`./pages/${PAGES[section]}.js`);
const main = document.querySelector("main");
document.querySelector(`nav a[href="/${section}"]`)?.setAttribute("aria-current", "page");
if (section === "login") (await page).show(main);
else await showPage(page, main);
performance.mark("ready");
document.body.dataset.ready = "true";
