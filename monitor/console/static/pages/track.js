// One track over any period: its chart, its capability, and what was decided about it.

import { address, get, remember, status, watch } from "../api.js";
import { Chart } from "../charts/chart.js";
import { redrawOnChange } from "../charts/draw.js";
import { drawHistogram } from "../charts/histogram.js";
import { card, factList, field, html, named, note, small, update } from "../dom.js";
import { UNITS, commas, decibels, level, sentence, trackName } from "../format.js";
import { actionForm } from "../views/actions.js";
import { capabilityView } from "../views/capability.js";
import {
  askedWithTimes,
  decisionItem,
  filters,
  incidentLink,
  incidentTable,
  partLink,
  setTitle,
  stateBadge,
} from "../views/common.js";

const LATEST = 10; // incidents, and decisions
const FIRST_VIEW = 100_000; // events; a longer track opens on about so many of its newest

function figures(track) {
  const write = (name) => track[name] != null && level(track, track[name]),
    [healthy] = track.hypotheses;
  const against = track.evidence_db[healthy];
  return factList(
    {
      Estimate: write("estimate") && [
        write("estimate"),
        small(`${write("estimate_low")} to ${write("estimate_high")}`),
      ],
      Baseline: write("baseline") && [
        write("baseline"),
        small(
          sentence(
            track.kind === "values" && `sigma ${level({}, Number(track.sigma?.toPrecision(3)))}`,
            track.learning && "still learning",
          ),
        ),
      ],
      [track.kind === "values" ? "Limit of the mean" : "Limit of the rate"]: range(
        write("limit_low"),
        write("limit_high"),
      ),
      Specification: range(write("lsl"), write("usl")),
      [`Evidence against ${healthy}`]: !track.lots_only && against != null && decibels(-against),
      [`${UNITS[track.kind]}s seen`.replace(/./, (first) => first.toUpperCase())]: commas(track.parts),
    },
    "figures",
  );
}

const range = (low, high) => (low && high ? `${low} to ${high}` : low ? `≥ ${low}` : high && `≤ ${high}`);

function heading(track) {
  const machine = html("a", { href: address("/machines", { machine: track.machine }) }, "All tracks of this machine");
  return [
    html("h1", {}, named(trackName(track)), " ", stateBadge(track)),
    note(
      "Profile ",
      named(track.profile),
      " · ",
      machine,
      track.incident && [" · ", incidentLink(track.incident, "Open incident")],
    ),
  ];
}

function capabilityCard(path, track, period) {
  const numbers = html("div", { class: "stack" }),
    frame = html("div", { class: "plot", role: "img", "aria-label": "Histogram of the readings" });
  let plot, latest;
  const draw = () => {
    plot?.destroy();
    plot = latest?.histogram && drawHistogram(frame, track, latest.histogram, latest.capability ?? {});
  };
  redrawOnChange(frame, draw);
  const watcher = watch(
    async () => {
      latest = await get(`${path}/capability`, period());
      update(
        numbers,
        latest.capability
          ? capabilityView(track, latest.capability)
          : note("There are too few readings in this period."),
      );
      draw();
    },
    { decisions: 10_000, events: 10_000 },
  );
  return { watcher, node: card("Capability over the period shown", html("div", { class: "columns" }, frame, numbers)) };
}

function firstPeriod(track) {
  const { since, until, first_part, last_part } = askedWithTimes();
  if (since || until || first_part || last_part || track.events <= FIRST_VIEW)
    return { since, until, first_part, last_part };
  return { first_part: Math.floor(track.parts * (1 - FIRST_VIEW / track.events)) };
}

export async function show(main, id) {
  const path = `/api/tracks/${id}`,
    track = await get(path),
    actions = actionForm({ track: id });
  const [head, numbers, incidents] = [html("div"), html("section", { class: "card" }), html("div")],
    story = html("ol", { class: "story" });
  let period = firstPeriod(track),
    { at } = askedWithTimes();
  const choose = (chosen) => {
    period = chosen;
    capability?.watcher.run();
  };
  const onZoom = (zoomed) => {
    at = period.until ?? at; // zooming stays in the run that a period led to
    remember({ first_part: 1, ...zoomed, at });
    times.reset();
    choose(zoomed);
  };
  const chart = new Chart((shown) => get(`${path}/series`, { ...shown, at }), { onZoom, partLink });
  const time = (name) => html("input", { type: "datetime-local", name });
  const times = filters(
    () => {
      const { since, until } = askedWithTimes();
      at = null;
      remember({ since, until });
      choose({ since, until });
      drawing.run();
    },
    field("From", time("since")),
    field("To", time("until")),
  );
  const capability = track.kind === "values" ? capabilityCard(path, track, () => ({ ...period, at })) : null;

  setTitle(trackName(track));
  actions.offer(["note", "reset", "rebase", "pause"]);
  main.append(
    html("div", { class: "heading" }, head, track.time && times),
    numbers,
    html("section", { class: "card", "aria-label": "Chart" }, chart.node),
    capability?.node ?? "",
    card("Latest incidents", incidents),
    html(
      "div",
      { class: "columns" },
      card("Latest decisions", story),
      status.live && card("Act on this track", actions.node),
    ),
  );
  const drawing = watch(() => chart.show(period), { decisions: 500 });
  watch(async () => {
    const now = await get(path);
    update(head, heading(now));
    update(numbers, figures(now));
  });
  watch(
    async () => {
      const limit = LATEST;
      const [found, decisions] = await Promise.all([
        get("/api/incidents", { track: id, limit }),
        get(`${path}/decisions`, { limit }),
      ]);
      update(incidents, incidentTable(found));
      update(
        story,
        decisions.length
          ? decisions.map((decision) => decisionItem(decision))
          : html("li", { class: "soft" }, "None so far."),
      );
    },
    { events: Infinity },
  );
}
