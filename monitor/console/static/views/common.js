// Links, filters and tables that several of the console's pages use.

import { address, asked, remember, status } from "../api.js";
import { badge, field, html, named, small, table } from "../dom.js";
import { UNITS, clock, commas, counted, duration, level, sentence, trackName } from "../format.js";
import { ending, headlineOf, verdictBadge, when } from "./words.js";

const TONES = { verdict: "g0", confirmed: "g0", improved: "g0", outlier: "g1", retired: "soft" }; // of other decisions

export const trackLink = (record) => html("a", { href: `/tracks/${record.track}` }, named(trackName(record)));
export const incidentLink = (id, ...label) => html("a", { href: `/incidents/${encodeURIComponent(id)}` }, label);
export const partLink = (serial) => html("a", { href: address("/parts", { serial }) }, named(serial));
export const lotLink = (lot) => html("a", { href: address("/lots", { search: lot }) }, named(lot));
export const since = (time) => duration((new Date(status.now) - new Date(time)) / 1000);

export function setTitle(text) {
  document.title = `${text} · line-monitor`;
}

export function stateOf(track) {
  if (track.retired) return { tone: "soft", word: "retired" };
  if (track.state === "alarm") return { tone: `g${track.severity}`, word: track.verdict };
  if (track.state === "rejecting")
    return { tone: "g1", word: track.kind === "values" ? "out of spec" : "lot rejected" };
  if (track.state === "good") return { tone: "g0", word: track.lots_only ? "testing lots" : track.verdict };
  return { tone: { silent: "g1", learning: "accent", paused: "soft" }[track.state], word: track.state };
}

export const stateBadge = (track) => badge(stateOf(track).tone, named(stateOf(track).word));

/** A form whose fields are kept in the page's address. `changed` is called as the user types. */
export function filters(changed, ...fields) {
  const form = html(
    "form",
    { class: "filters screen", role: "search", onsubmit: (event) => event.preventDefault() },
    fields,
  );
  for (const [name, value] of Object.entries(asked()))
    if (form.elements.namedItem(name)) form.elements.namedItem(name).value = value;
  form.oninput = () => {
    remember({ ...asked(), offset: null, ...Object.fromEntries(new FormData(form)) });
    changed();
  };
  return form;
}

export const periodFields = () => [
  field("From", html("input", { type: "datetime-local", name: "since" })),
  field("To", html("input", { type: "datetime-local", name: "until" })),
];

/** The address's `since` and `until` come from fields that have no seconds. */
export function askedWithTimes() {
  const query = asked();
  for (const [name, seconds] of [
    ["since", ":00"],
    ["until", ":59"],
  ])
    if (query[name]?.length === 16) query[name] += seconds;
  return query;
}

export function incidentState(incident) {
  if (!incident.open) return [ending(incident), incident.confirmed && small("repair confirmed")];
  if (incident.acknowledged) return ["open", small("acknowledged by ", named(incident.acknowledged_by ?? "someone"))];
  return html("span", { class: "warn" }, status.live ? "not acknowledged" : "open at the end");
}

export function incidentTable(incidents, empty = "No incident.") {
  const columns = {
    Machine: (one) => incidentLink(one.id, named(trackName(one))),
    "Worst verdict": verdictBadge,
    Alarm: (one) => (one.opened_at ? when(one.opened_at) : `at part ${commas(one.opened_part)}`),
    State: incidentState,
    Lasted: (one) => one.seconds_to_repair != null && duration(one.seconds_to_repair),
    Cause: (one) => one.cause && named(one.cause),
  };
  return table(columns, incidents, empty);
}

/** A line of a story or a feed. What a person did is dated by when the monitor got it. */
function decisionItem(decision, link) {
  const isAlarm = decision.suspect && ["verdict", "resurrection"].includes(decision.kind);
  const time = decision.by ? (decision.received ?? decision.time) : decision.time;
  const text = isAlarm ? headlineOf(decision.summary) : decision.summary;
  const label = sentence(
    clock(time) || (decision.parts && `part ${commas(decision.parts)}`),
    decision.kind === "verdict" ? decision.verdict : decision.kind,
    decision.by,
  );
  return html(
    "li",
    { class: isAlarm ? "g2" : (TONES[decision.kind] ?? "accent") },
    small(named(label)),
    link(named(text)),
  );
}

export const storyItem = (decision) => decisionItem(decision, (text) => text);

/** With a link to the decision's incident, or else to its track. A note may have neither. */
export function feedItem(decision) {
  const { incident, machine, profile, track } = decision;
  const href = incident
    ? `/incidents/${encodeURIComponent(incident)}`
    : profile
      ? `/tracks/${track}`
      : address("/machines", { machine });
  return decisionItem(decision, (text) => html("a", { href }, text));
}

export function eventResult(event) {
  const { kind, amount, outcome, lsl, usl } = event;
  const marked = (bad, text) => html("span", { class: bad && "warn" }, text);
  if (kind === "parts" && amount === 1) return marked(outcome > 0, outcome ? "fail" : "pass");
  if (kind === "parts" || kind === "defects")
    return `${counted(outcome, kind === "parts" ? "failure" : "defect")} in ${counted(amount, UNITS[kind])}`;
  const outside = outcome < (lsl ?? -Infinity) || outcome > (usl ?? Infinity);
  return marked(outside, level({}, outcome) + (outside ? ", out of specification" : ""));
}

export function eventTable(events, empty) {
  const any = (name) => events.some((event) => event[name]);
  const columns = {
    Machine: new Set(events.map(({ track }) => track)).size > 1 && trackLink,
    Serial: any("part") && ((event) => event.part && partLink(event.part)),
    Count: !any("part") && ((event) => commas(event.parts ?? 0)),
    Time: any("time") && ((event) => when(event.time)),
    Lot: any("lot") && ((event) => event.lot && named(event.lot)),
    Result: (event) => [
      eventResult(event),
      event.retest && small("retest"),
      event.defect && small(named(event.defect)),
    ],
  };
  return table(columns, events, empty);
}
