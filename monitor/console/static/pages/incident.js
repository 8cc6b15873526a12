// One incident: what happened, why, what to hold, and what was done. Printed, it is the record for an audit.

import { address, asked, get, getIfStored, remember, status, watch } from "../api.js";
import { Chart } from "../charts/chart.js";
import { badge, button, card, factList, html, named, note, small, update } from "../dom.js";
import { UNITS, clock, duration, trackName } from "../format.js";
import { actionForm } from "../views/actions.js";
import { Causes } from "../views/causes.js";
import { incidentLink, partLink, setTitle, storyItem } from "../views/common.js";
import { holdCards } from "../views/hold.js";
import { ending, headlineOf, moment, rangeAround, suspectFrom, verdictBadge, when } from "../views/words.js";

const WHILE_OPEN = ["reset", "rebase", "pause"];

function heading(incident) {
  const link = (href, label) => [" · ", html("a", { href }, label)];
  return [
    html(
      "h1",
      {},
      named(trackName(incident)),
      " ",
      verdictBadge(incident),
      " ",
      badge(incident.open ? "ink" : "soft", incident.open ? "open" : "ended"),
    ),
    note(
      `Incident ${incident.id}`,
      html(
        "span",
        { class: "screen" },
        link(`/tracks/${incident.track}`, "Track"),
        link(address("/machines", { machine: incident.machine }), "Machine"),
      ),
    ),
  ];
}

function repair(incident) {
  if (incident.confirmed) return ["confirmed by the data", small(when(incident.confirmed_at))];
  return incident.ended_by === "reset" && "not confirmed";
}

function facts(incident, unit) {
  const by = (name) => name && [" by ", named(name)];
  const waiting = incident.open && html("span", { class: "warn" }, "not yet");
  const acknowledged = [named(incident.acknowledged_by ?? "yes"), small(when(incident.acknowledged_at))];
  return [
    html("p", { class: "lead" }, named(headlineOf(incident.summary))),
    factList(
      {
        "Suspect from": suspectFrom(unit, incident),
        Alarm: moment(unit, incident.opened_part, incident.opened_at),
        Acknowledged: incident.acknowledged ? acknowledged : status.live && (waiting || "no"),
        Cause: incident.cause ? named(incident.cause) : status.live && "not given",
        Ended: !incident.open && [
          ending(incident),
          by(incident.closed_by),
          " at ",
          moment(unit, incident.closed_part, incident.closed_at),
        ],
        Lasted: incident.seconds_to_repair != null && duration(incident.seconds_to_repair),
        Action: incident.action && named(incident.action),
        Repair: repair(incident),
      },
      "facts wide",
    ),
  ];
}

/** It follows the incident until the user zooms. */
function chartCard(incident, track) {
  const { first_part, last_part } = asked();
  let zoomed = first_part || last_part ? { first_part, last_part } : null;
  const onZoom = (range) => {
    zoomed = range;
    remember({ ...asked(), first_part: 1, last_part: null, ...range });
  };
  const load = (range) => getIfStored(`/api/tracks/${incident.track}/series`, { ...range, at: incident.opened_at });
  const chart = new Chart(load, { onZoom, partLink });
  const around = {};
  const refresh = async () => {
    await chart.show(zoomed ?? Object.assign(around, rangeAround(incident, track)));
    Object.assign(track, chart.series?.track);
  };
  watch(refresh, { decisions: 500 });
  return html("section", { class: "card", "aria-label": "Chart" }, chart.node);
}

function whyCard(path, track, hold) {
  const causes = new Causes(track, incidentLink);
  const refresh = async () => {
    const explanation = await get(`${path}/causes`);
    causes.show(explanation);
    hold.offer(explanation.causes);
  };
  watch(refresh, { decisions: 5000, events: 5000 });
  return Object.assign(card("Why", causes.node), { id: "why" });
}

function printedLine() {
  const line = html("p", { class: "note print" });
  const words = () =>
    `Printed from line-monitor (${status.source}) on ${clock(status.now)}. Times are in ${status.zone}.`;
  addEventListener("beforeprint", () => update(line, words()));
  return line;
}

export async function show(main, id) {
  const path = `/api/incidents/${id}`;
  const incident = await get(path);
  // The record must show even if the track's events have not come yet, or were lost.
  const track = (await getIfStored(`/api/tracks/${incident.track}`)) ?? { kind: "parts" };
  const head = html("div");
  const summary = html("section", { class: "card" });
  const story = html("ol", { class: "story" });
  const actions = actionForm({ incident: incident.id });
  const hold = holdCards(path, track);
  const refresh = async () => {
    Object.assign(incident, await get(path));
    update(head, heading(incident));
    update(summary, facts(incident, UNITS[track.kind]));
    update(story, incident.story.map(storyItem));
    actions.offer([!incident.acknowledged && "acknowledge", "note", ...(incident.open ? WHILE_OPEN : [])]);
  };
  watch(refresh, { events: Infinity });

  const printButton = button("Print record", () => print());
  const respond = status.live && html("div", { class: "screen" }, card("Respond", actions.node));
  const findings = html("div", { class: "stack" }, chartCard(incident, track), whyCard(path, track, hold), hold.lists);
  const response = html("div", { class: "stack first" }, respond, hold.totals, card("Story", story));
  setTitle(`Incident on ${trackName(incident)}`);
  main.append(
    html("div", { class: "heading" }, head, printButton),
    summary,
    html("div", { class: "split" }, findings, response),
    printedLine(),
  );
}
