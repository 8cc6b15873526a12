// One track over any period: its chart, its capability, and what was decided about it.

import { address, asked, get, remember, status, watch } from "../api.js";
import { Chart } from "../charts/chart.js";
import { redrawOnChange } from "../charts/canvas.js";
import { drawHistogram } from "../charts/histogram.js";
import { card, factList, html, named, note, small, update } from "../dom.js";
import { UNITS, commas, decibels, level, sentence, trackName } from "../format.js";
import { actionForm } from "../views/actions.js";
import { capabilityView } from "../views/capability.js";
import {
  askedWithTimes,
  periodFields,
  storyItem,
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
  const write = (name) => track[name] != null && level(track, track[name]);
  const [healthy] = track.hypotheses;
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
  const numbers = html("div", { class: "stack" });
  const frame = html("div", { class: "plot", role: "img", "aria-label": "Histogram of the readings" });
  let plot;
  let latest;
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

/** The chart with the fields that choose its period, and for measurements the capability over that period. */
function periodViews(path, track) {
  let period = firstPeriod(track);
  let { at } = asked(); // a time in the run that a period led to, so that zooming stays in it
  const capability = track.kind === "values" ? capabilityCard(path, track, () => ({ ...period, at })) : null;
  const onZoom = (zoomed) => {
    at = period.until ?? at;
    period = zoomed;
    remember({ first_part: 1, ...zoomed, at });
    times.reset();
    capability?.watcher.run();
  };
  const onTimes = () => {
    const { since, until } = askedWithTimes();
    at = null;
    period = { since, until };
    remember(period);
    drawing.run();
    capability?.watcher.run();
  };
  const chart = new Chart((range) => get(`${path}/series`, { ...range, at }), { onZoom, partLink });
  const times = filters(onTimes, periodFields());
  const drawing = watch(() => chart.show(period), { decisions: 500 });
  return {
    times,
    cards: [html("section", { class: "card", "aria-label": "Chart" }, chart.node), capability?.node ?? ""],
  };
}

function recordCards(path, track) {
  const incidents = html("div");
  const story = html("ol", { class: "story" });
  const refresh = async () => {
    const [found, decisions] = await Promise.all([
      get("/api/incidents", { track: track.id, limit: LATEST }),
      get(`${path}/decisions`, { limit: LATEST }),
    ]);
    update(incidents, incidentTable(found));
    update(story, decisions.length ? decisions.map(storyItem) : html("li", { class: "soft" }, "None so far."));
  };
  watch(refresh, { events: Infinity });
  const actions = actionForm({ track: track.id });
  actions.offer(["note", "reset", "rebase", "pause"]);
  const reach =
    status.may_act &&
    !track.characteristic &&
    !track.stream &&
    note("With no open incident, an action reaches all tracks of this machine.");
  const acting = status.live && card("Act", reach, actions.node);
  return [
    card("Latest incidents", incidents),
    html("div", { class: "columns" }, card("Latest decisions", story), acting),
  ];
}

export async function show(main, id) {
  const path = `/api/tracks/${id}`;
  const track = await get(path);
  const head = html("div");
  const numbers = html("section", { class: "card" });
  watch(async () => {
    Object.assign(track, await get(path));
    update(head, heading(track));
    update(numbers, figures(track));
  });
  const { times, cards } = periodViews(path, track);
  setTitle(trackName(track));
  main.append(
    html("div", { class: "heading" }, head, track.time && times),
    numbers,
    ...cards,
    ...recordCards(path, track),
  );
}
