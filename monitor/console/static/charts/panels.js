// A track's two plots: the data with the estimate, and the evidence. Both run along the track's count of parts.

import { clock, commas, decibels, level, total } from "../format.js";
import { colour } from "./canvas.js";
import { CHART_FONT, Pen } from "./draw.js";
import { arePassFail, limitLines, markStyle } from "./marks.js";
import { verticalScale } from "./scales.js";

const WIDE = 620; // from this width on, lines are named in a margin
const MOST_BARS = 80;
const RIVAL_TONES = { drifting: "g1", bad: "g2", broken: "g3", blind: "r4" };

export const rivalTone = (name, i) => RIVAL_TONES[name] ?? ["g1", "g2", "g3", "r4", "r5", "r6"][i % 6];
const known = (values) => values.filter((value) => value != null);
const curve = (tone, width) => ({ stroke: colour(tone), width, spanGaps: true, points: { show: false } });

export function axisStyle(options) {
  const grid = { stroke: colour("rule"), width: 1 };
  return { stroke: colour("soft"), font: CHART_FONT, grid, ticks: { show: false }, gap: 6, ...options };
}

/** `view` is {track, buckets, marks, incidents, from, to, width}. */
function frame(view, height, vertical, write, xAxis) {
  return {
    width: view.width,
    height,
    padding: [18, view.width >= WIDE ? 128 : 14, xAxis.show === false ? 8 : 0, 0],
    legend: { show: false },
    scales: { x: { time: false, range: () => [view.from, view.to] }, y: vertical.scale },
    axes: [axisStyle(xAxis), axisStyle({ size: 66, values: (plot, ticks) => ticks.map(write), ...vertical.axis })],
  };
}

function partAxis({ buckets }) {
  const incrs = Array.from({ length: 45 }, (_, i) => [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3));
  const timeAt = (part) => clock((buckets.find(({ parts }) => parts >= part) ?? buckets.at(-1)).time).slice(5, 16);
  const values = (plot, ticks) => ticks.map((part) => `${commas(part)}\n${timeAt(part)}`);
  return { incrs, values, space: 96, size: 42, grid: { show: false } };
}

/** The suspect range is shaded from its start, and more strongly from the alarm on. */
function drawIncidents(pen, { incidents, to }) {
  for (const incident of incidents) {
    const tone = `g${incident.severity}`;
    const end = incident.closed_part ?? to;
    pen.shade(tone, 0.06, incident.since_part - 1, end);
    pen.shade(tone, 0.06, incident.opened_part, end);
    pen.shade(tone, 0.8, incident.since_part - 1, end, 3 * pen.pixel);
  }
}

/** Single results say little one by one, so neighbours are pooled until a bar expects about two failures. */
function rateBars(track, buckets) {
  const expected = total(buckets.map(({ amount, baseline }) => amount * (baseline ?? 0)));
  const size = arePassFail(track, buckets)
    ? Math.ceil(buckets.length / Math.min(Math.max(expected / 2, 20), MOST_BARS))
    : 1;
  const bars = [];
  for (let first = 0; first < buckets.length;) {
    const pooled = buckets.slice(first, first + 1.5 * size > buckets.length ? buckets.length : first + size);
    const rate = total(pooled.map(({ outcome }) => outcome)) / (total(pooled.map(({ amount }) => amount)) || 1);
    bars.push([pooled[0].start, pooled.at(-1).parts, 0, rate]);
    first += pooled.length;
  }
  return bars;
}

function levelScale({ track, buckets }, observed) {
  const columns = ["estimate", ...Object.keys(limitLines(track.kind))];
  const values = known([...observed, ...buckets.flatMap((bucket) => columns.map((name) => bucket[name]))]);
  const low = Math.min(...values);
  const high = Math.max(...values);
  const { baseline, sigma } = buckets.at(-1);
  if (track.kind !== "values") {
    const top = Math.min((high || 0.01) * 1.15, track.kind === "parts" ? 1 : Infinity);
    return verticalScale(0, top, high > 15 * baseline && baseline);
  }
  if (sigma && high - low > 40 * sigma) {
    const padded = (end, side) => end + side * Math.max(Math.abs(end - baseline) * 0.3, sigma);
    return verticalScale(padded(low, -1), padded(high, 1), 3 * sigma, baseline);
  }
  const margin = (high - low || Math.abs(high) || 1) / 16;
  return verticalScale(low - margin, high + margin);
}

function drawReadings(pen, { buckets, width }) {
  const radius = buckets.length < width / 6 ? 2.6 : 1.5;
  const read = buckets.filter(({ value }) => value != null);
  pen.bars(
    "data",
    0.3,
    read.filter(({ count }) => count > 1).map(({ start, parts, low, high }) => [start, parts, low, high]),
  );
  pen.dots(
    "data",
    radius,
    read.map(({ parts, value }) => [parts, value]),
  );
  const outside = ({ parts, low, high, lsl, usl }) => [
    low < (lsl ?? -Infinity) && [parts, low],
    high > (usl ?? Infinity) && [parts, high],
  ];
  pen.dots("g2", radius + 1, read.flatMap(outside).filter(Boolean));
}

/** Pooled bars hide which part failed, so each failure also gets a tick at the top while parts are shown singly. */
function drawRates(pen, { track, buckets }, bars) {
  pen.bars("data", 0.36, bars);
  if (!arePassFail(track, buckets) || buckets.some(({ count }) => count > 1)) return;
  const top = pen.plot.posToVal(4, "y");
  pen.dots(
    "g2",
    2.5,
    buckets.filter(({ outcome }) => outcome).map(({ parts }) => [parts, top]),
  );
}

function drawLimits(pen, { track, buckets, from, to, width }) {
  const labels = [];
  for (const [column, { name, tone, dash }] of Object.entries(limitLines(track.kind))) {
    const steps = [];
    buckets.forEach((bucket, i) => {
      const end = i + 1 < buckets.length ? bucket.parts : to;
      if (i && bucket[column] === buckets[i - 1][column] && bucket[column] != null) steps.at(-1)[1] = end;
      else if (bucket[column] != null) steps.push([i ? bucket.start : from, end, bucket[column]]);
    });
    pen.steps(tone, dash, steps);
    if (steps.length) labels.push({ tone, value: steps.at(-1)[2], text: `${name} ${level(track, steps.at(-1)[2])}` });
  }
  pen.labels(labels, width >= WIDE);
}

/** Returns uPlot's options and data. */
export function dataPanel(view) {
  const { track, buckets } = view;
  const bars = track.kind === "values" ? null : rateBars(track, buckets);
  const observed = bars ? bars.map((bar) => bar[3]) : buckets.flatMap(({ low, high }) => [low, high]);
  const under = (plot) => {
    drawIncidents(new Pen(plot), view);
    (bars ? drawRates : drawReadings)(new Pen(plot), view, bars);
  };
  const over = (plot) => {
    const pen = new Pen(plot);
    drawLimits(pen, view);
    for (const mark of view.marks) pen.mark(markStyle(mark).tone, markStyle(mark).glyph, mark.parts);
  };
  const options = {
    ...frame(view, view.width >= WIDE ? 250 : 210, levelScale(view, observed), (value) => level(track, value), {
      show: false,
    }),
    series: [{}, curve("accent", 2), curve("accent", 0), curve("accent", 0)],
    bands: [{ series: [3, 2], fill: colour("band") }],
    hooks: { drawAxes: [under], draw: [over] },
  };
  return [
    options,
    ["parts", "estimate", "estimate_low", "estimate_high"].map((name) => buckets.map((bucket) => bucket[name] ?? null)),
  ];
}

export function evidencePanel(view) {
  const { track, buckets } = view;
  const [healthy, ...rivals] = track.hypotheses;
  const levels = track.thresholds.map(({ db }) => db);
  const against = buckets.map(({ evidence }) => (evidence[healthy] == null ? null : -evidence[healthy]));
  const high = Math.max(...known(against), ...levels.map((db) => db + 10), 20);
  const low = Math.min(Math.max(Math.min(...known(against)), -60), ...levels.map((db) => db - 10), -20);
  const shown = rivals.length > 1 ? rivals : [];
  const over = (plot) => {
    const pen = new Pen(plot);
    const toneOf = (db) => (db === Math.max(...levels) ? "g2" : "g0");
    for (const { db } of track.thresholds) pen.steps(toneOf(db), [6, 4], [[view.from, view.to, db]]);
    pen.labels(
      track.thresholds.map(({ name, db }) => ({ tone: toneOf(db), value: db, text: `${name} ${decibels(db)}` })),
      view.width >= WIDE,
    );
  };
  const options = {
    ...frame(view, 190, verticalScale(low - 3, high * 1.2, 12), decibels, partAxis(view)),
    series: [{}, ...shown.map((name, i) => ({ ...curve(rivalTone(name, i), 1), alpha: 0.75 })), curve("ink", 1.6)],
    hooks: { drawAxes: [(plot) => drawIncidents(new Pen(plot), view)], draw: [over] },
  };
  const curves = shown.map((name) => buckets.map(({ evidence }) => evidence[name] ?? null));
  return [options, [buckets.map(({ parts }) => parts), ...curves, against]];
}
