// How incidents and lots are put into words, in the console and in the report.

import { badge, html, named, small } from "../dom.js";
import { clock, commas } from "../format.js";

const ENDINGS = { verdict: "recovered", reset: "reset", retired: "retired" };
const LOT_RULES = {
  evidence: "the evidence reached its threshold",
  whole_lot: "the whole lot was inspected",
  largest_sample: "the largest sample was reached",
  closed: "closed by an action",
  too_many_open: "too many lots were open",
};

/** A verdict's summary without its last sentence, on the suspect range, which pages show by itself. */
export const headlineOf = (summary) =>
  summary.replace(/ Output is suspect(?!.* Output is suspect).*/, "").replaceAll(" %", "\u00a0%");
export const ending = (incident) => ENDINGS[incident.ended_by] ?? incident.ended_by;
export const lotRule = (lot) => LOT_RULES[lot.reason] ?? lot.reason;
export const verdictBadge = (incident) => badge(`g${incident.severity}`, named(incident.worst));
export const when = (time) => html("span", { class: "nowrap" }, clock(time));

/** A place on a track: its count of parts, and its time where there is one. */
export const moment = (unit, part, time) => [
  html("span", { class: "nowrap" }, `${unit} ${commas(part)}`),
  time && small(when(time)),
];

export const suspectFrom = (unit, incident) => [
  moment(unit, incident.since_part, incident.since_time),
  incident.may_be_older && small("the fault may be older"),
];

/** The parts around an incident: as many before its suspect range as within it, and some after its end. */
export function rangeAround({ since_part, opened_part, closed_part }, track) {
  const margin = Math.max(Math.ceil((closed_part ?? track.parts ?? opened_part) - since_part), 40);
  return {
    first_part: Math.max(since_part - margin, 1),
    last_part: closed_part == null ? null : Math.ceil(closed_part + margin / 2),
  };
}
