// The words around a chart: its legends, and the numbers at the cursor.

import { factList, html, named } from "../dom.js";
import { LEVEL_NAMES, UNITS, clock, commas, counted, decibels, level } from "../format.js";
import { arePassFail, markStyle } from "./marks.js";
import { rivalTone } from "./panels.js";

function legend(title, entries) {
  const entry = ([tone, glyph, name]) =>
    html("span", {}, html("i", { class: tone, "aria-hidden": "true" }, glyph), named(name));
  return [html("b", {}, title), entries.filter(Boolean).map(entry)];
}

export function dataLegend({ track, buckets, marks, incidents }) {
  const pooled = buckets.some(({ count }) => count > 1);
  const values = track.kind === "values";
  return legend(LEVEL_NAMES[track.kind], [
    values ? ["data", "●", pooled ? "mean and range" : "reading"] : ["data", "▮", "observed"],
    !track.lots_only && ["accent", "━", "estimate, 90 % band"],
    !pooled && arePassFail(track, buckets) && ["g2", "•", "failed part"],
    buckets.some((bucket) => bucket.out_of_spec) && ["g2", "•", "out of specification"],
    incidents.length > 0 && [`g${incidents[0].severity}`, "▁", "suspect range"],
    ...[...new Set(marks.map(markStyle))].map(({ tone, glyph, name }) => [tone, glyph, name]),
  ]);
}

export function evidenceLegend({ track }) {
  const [healthy, ...rivals] = track.hypotheses;
  const curves = rivals.length > 1 ? rivals.map((name, i) => [rivalTone(name, i), "─", name]) : [];
  return legend(track.lots_only ? "Evidence, lot by lot" : "Evidence", [["ink", "━", `against ${healthy}`], ...curves]);
}

function observed(track, { count, amount, outcome, value, low, high }) {
  if (track.kind === "values")
    return count > 1 ? `${level(track, value)} (${level(track, low)} to ${level(track, high)})` : level({}, value);
  if (track.kind === "parts" && amount === 1) return outcome ? "failed" : "passed";
  return `${counted(outcome, track.kind === "parts" ? "failure" : "defect")} in ${counted(amount, UNITS[track.kind])}`;
}

/** `partLink` turns a serial number into a link, where there is a page for it. */
export function readout({ track, marks }, bucket, partLink = named) {
  const write = (name) => level(track, bucket[name]);
  const [healthy, ...rivals] = track.hypotheses;
  const { evidence } = bucket;
  const first = Math.floor(bucket.start) + 1;
  const several = bucket.parts > first;
  const weighed = rivals
    .filter((name) => evidence[name] != null)
    .sort((a, b) => evidence[b] - evidence[a])
    .slice(0, 4);
  const facts = {
    [UNITS[track.kind] + (several ? "s" : "")]: several
      ? `${commas(first)} to ${commas(bucket.parts)}`
      : commas(bucket.parts),
    time: clock(bucket.time) || null,
    serial: bucket.part && partLink(bucket.part),
    lot: bucket.lot && named(bucket.lot),
    observed: observed(track, bucket),
    "out of specification": bucket.out_of_spec > 0 && commas(bucket.out_of_spec),
    estimate: bucket.estimate != null && `${write("estimate")} (${write("estimate_low")} to ${write("estimate_high")})`,
    verdict: !track.lots_only && named(bucket.verdict),
    [`against ${healthy}`]: evidence[healthy] != null && decibels(-evidence[healthy]),
    ...Object.fromEntries(weighed.map((name) => [`for ${name}`, decibels(evidence[name])])),
  };
  const here = marks.filter(({ parts }) => parts > bucket.start && parts <= bucket.parts);
  return [
    factList(facts),
    here.slice(0, 3).map((mark) => html("p", {}, `${markStyle(mark).glyph} `, named(mark.summary))),
  ];
}
