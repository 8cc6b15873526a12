// Every machine, the most severe first. With ?hall it is dark and large, for a screen on the wall.

import { address, asked, get, status, watch } from "../api.js";
import { card, html, named, note, update } from "../dom.js";
import { UNITS, commas, counted, level, sentence } from "../format.js";
import { feedItem, filters, incidentTable, setTitle, since, stateOf } from "../views/common.js";

const PAGE = 120; // tiles
const MOST = 10_000;
const LATEST = 8; // incidents, and decisions
const WALL_FILL = 5; // with a font of this many vw, one tile would fill a 16:9 screen
const STATES = {
  alarm: ["g2", "in alarm"],
  rejecting: ["g1", "rejecting"],
  silent: ["g1", "silent"],
  learning: ["accent", "learning"],
  good: ["g0", "good"],
  paused: ["soft", "paused"],
};

/** Where the estimate and its band stand between the limits. */
function gauge(track) {
  const limits = [track.limit_low, track.limit_high].filter((limit) => limit != null);
  if (track.estimate == null || !limits.length) return null;
  const reach = 1.3 * Math.max(...[...limits, track.estimate].map((value) => Math.abs(value - track.baseline)));
  const low = track.kind === "values" ? track.baseline - reach : 0;
  const high = track.baseline + reach;
  const at = (value) => Math.min(Math.max((100 * (value - low)) / (high - low), 0), 100).toFixed(1);
  return html(
    "span",
    { class: "gauge" },
    html("i", { class: "band", style: `left: ${at(track.estimate_low)}%; right: ${100 - at(track.estimate_high)}%` }),
    limits.map((limit) => html("i", { class: "limit", style: `left: ${at(limit)}%` })),
    html("i", { class: "now", style: `left: ${at(track.estimate)}%` }),
  );
}

function remark(track) {
  if (track.state === "alarm")
    return !status.live ? "open at the end" : track.acknowledged ? "acknowledged" : "not acknowledged";
  if (track.state === "silent") return `nothing for ${since(track.received)}`;
  if (track.state === "rejecting")
    return track.kind === "values" ? `${commas(track.out_of_spec)} in all` : `${counted(track.rejected, "lot")} in all`;
  return counted(Math.round(track.parts), UNITS[track.kind]);
}

function tile({ machine, tracks, worst }) {
  const { tone, word } = stateOf(worst);
  const loud = worst.state === "alarm" && !worst.acknowledged;
  const href = worst.incident
    ? `/incidents/${worst.incident}`
    : tracks > 1
      ? address("/machines", { machine })
      : `/tracks/${worst.id}`;
  const which =
    ["good", "learning", "paused"].includes(worst.state) && tracks > 1
      ? counted(tracks, "track")
      : sentence(worst.characteristic, worst.stream, worst.track_product);
  return html(
    "li",
    {},
    html(
      "a",
      { class: `tile ${tone} ${worst.state}${loud ? " loud" : ""}`, href },
      html("b", {}, named(machine)),
      html(
        "span",
        { class: "verdict" },
        html("strong", {}, named(word)),
        worst.estimate != null && html("span", {}, level(worst, worst.estimate), worst.kind === "defects" && " a unit"),
      ),
      gauge(worst),
      html("span", { class: "remark" }, named(sentence(which, remark(worst)))),
    ),
  );
}

function headline(counts) {
  const all = Object.values(counts).reduce((sum, count) => sum + count);
  if (!all) return "No machine has reported yet";
  if (counts.alarm) return `${commas(counts.alarm)} of ${counted(all, "machine")} in alarm`;
  return `No alarm on ${counted(all, "machine")}`;
}

function counter([state, count]) {
  const [tone, label] = STATES[state];
  const chosen = asked().state === state;
  const href = address("/", { ...asked(), state: chosen ? null : state });
  return html(
    "a",
    { class: `counter ${count ? tone : "soft"}`, href, "aria-current": chosen && "true" },
    html("b", {}, commas(count)),
    label,
  );
}

function gapNote(gaps) {
  const missing = gaps.reduce((sum, gap) => sum + gap.count, 0);
  return (
    missing > 0 &&
    html(
      "p",
      { class: "warn" },
      `The history lacks ${counted(missing, "event")}, in `,
      html("a", { href: "/api/gaps" }, counted(gaps.length, "gap")),
      ".",
    )
  );
}

function moreNote(plant) {
  const { search, state, limit = PAGE } = asked();
  const left = plant.total - plant.machines.length;
  const further = html("a", { href: address("/", { ...asked(), limit: Math.min(2 * limit, MOST) }) }, "Show more");
  if (left) return note(`${commas(left)} more, none more severe than these. `, limit < MOST && further);
  return !plant.total && (search || state) && note("No machine matches.");
}

function newsCards() {
  const decisions = html("ol", { class: "story" });
  const incidents = html("div");
  const refresh = async () => {
    const found = await Promise.all(["/api/decisions", "/api/incidents"].map((path) => get(path, { limit: LATEST })));
    update(decisions, found[0].map(feedItem));
    update(incidents, incidentTable(found[1]));
  };
  watch(refresh, { events: Infinity });
  return { decisions: card("Latest decisions", decisions), incidents: card("Latest incidents", incidents) };
}

export async function show(main) {
  const hall = "hall" in asked();
  const title = html("div");
  const counters = html("div", { class: "counters" });
  const tiles = html("ul", { class: "tiles" });
  const more = html("div");
  const watcher = watch(async () => {
    const { search, state, limit = PAGE } = asked();
    const [plant, gaps] = await Promise.all([get("/api/machines", { search, state, limit }), get("/api/gaps")]);
    const last = status.live && plant.last_received && note(`Last event ${since(plant.last_received)} ago`);
    setTitle(plant.counts.alarm ? `(${plant.counts.alarm}) Plant` : "Plant");
    update(title, html("h1", {}, headline(plant.counts)), last, gapNote(gaps));
    update(counters, Object.entries(plant.counts).map(counter));
    tiles.style.setProperty("--fit", `${WALL_FILL / Math.sqrt(plant.machines.length || 1)}vw`);
    update(tiles, plant.machines.map(tile));
    update(more, moreNote(plant));
  });

  const news = hall ? {} : newsCards();
  const search = html("input", {
    type: "search",
    name: "search",
    placeholder: "Find a machine",
    "aria-label": "Find a machine",
  });
  const other = address("/", { ...asked(), hall: hall ? null : 1 });
  const toggle = html("a", { class: "button", href: other }, hall ? "Desk view" : "Hall view");
  const machines = html("div", { class: "stack" }, html("div", {}, tiles, more), news.incidents);
  document.documentElement.classList.toggle("hall", hall);
  main.append(
    html("div", { class: "heading" }, title, !hall && filters(() => watcher.run(), search), toggle),
    counters,
    html("div", { class: "split" }, machines, news.decisions),
  );
}
