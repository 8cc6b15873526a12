
// One track's two charts: the data with the estimate, and the evidence with the decisions.

const LEFT = 76, RIGHT = 64, TOP = 18;
const MOST_BARS = 80;
const MARKS = [
  { bit: 1, glyph: "▼", tone: "g2", name: "alarm" },
  { bit: 2, glyph: "●", tone: "g0", name: "recovered" },
  { bit: 4, glyph: "◆", tone: "estimate", name: "reset" },
  { bit: 16, glyph: "✓", tone: "g0", name: "lot accepted" },
  { bit: 32, glyph: "✕", tone: "g2", name: "lot rejected" },
  { bit: 8, glyph: "!", tone: "g1", name: "out of specification" },
];

const isSingle = (track) =>
  track.kind === "parts" && track.amount.every((amount, i) => amount <= eventsUpTo(track, i + 1) - eventsUpTo(track, i));
const eventsUpTo = (track, bucket) => Math.min(bucket * track.span, track.events);
const meanOf = (track, i) => (track.mean ? track.mean[i] : track.amount[i] ? track.outcome[i] / track.amount[i] : null);

/** The runs of buckets in which the track had one faulty verdict. */
function troubles(track) {
  const runs = [];
  (track.lotsOnly ? [] : track.verdict).forEach((verdict, i) => {
    const last = runs.at(-1);
    if (last?.verdict === verdict && last.end === i) last.end++;
    else if (verdict) runs.push({ verdict, start: i, end: i + 1, tone: `g${track.gravities[verdict]}` });
  });
  return runs;
}

class Panel {
  constructor(track, width, height, below, label) {
    Object.assign(this, { track, width, bottom: height - below });
    this.node = svg("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label });
    for (const { start, end, tone } of troubles(track)) {
      const box = { x: this.edge(start), width: this.edge(end) - this.edge(start), y: TOP, height: this.bottom - TOP };
      this.node.append(svg("rect", { class: `shade ${tone}`, ...box }));
    }
    this.cursor = this.path("soft", "");
  }

  at(events) { return LEFT + (events / this.track.events) * (this.width - LEFT - RIGHT); }
  edge(bucket) { return this.at(eventsUpTo(this.track, bucket)); }
  x(bucket) { return (this.edge(bucket) + this.edge(bucket + 1)) / 2; }
  path(style, d) { return this.node.appendChild(svg("path", { class: style, d })); }
  text(style, x, y, words) { this.node.append(svg("text", { class: style, x, y }, words)); }

  axis(low, high, write, bend, centre) {
    const { y, ticks } = verticalScale(low, high, TOP, this.bottom, bend, centre);
    this.y = (value) => y(Math.min(Math.max(value, low), high));
    for (const tick of ticks) {
      this.path("grid", `M${LEFT},${y(tick)}H${this.width - RIGHT}`);
      this.text("left", LEFT - 8, y(tick) + 4, write(tick));
    }
  }

  rules(lines) {
    const labelled = [];
    for (const [name, value] of lines) {
      const tone = ["limit", "alarm", "reject"].includes(name) ? "g2" : name.endsWith("SL") ? "ink" : "g0";
      const y = this.y(value);
      this.path(`rule ${tone}`, `M${LEFT},${y}H${this.width - RIGHT}`);
      if (labelled.every((other) => Math.abs(other - y) > 9)) this.text(tone, this.width - RIGHT + 6, y + 4, name);
      labelled.push(y);
    }
  }

  points(values) { return values.flatMap((value, i) => (value === null ? [] : [`${this.x(i)},${this.y(value)}`])); }
  line(style, values) { if (known(values).length) this.path(style, `M${this.points(values).join("L")}h0`); }
}

/** Single results say little one by one, so they are drawn as the fraction defective of neighbouring ones. */
function bars(track) {
  const expected = sum(track.amount) * track.lines[0][1];
  const size = Math.ceil(track.amount.length / Math.min(Math.max(expected / 2, 20), MOST_BARS));
  const found = [];
  for (let start = 0; start < track.amount.length; ) {
    const end = start + 1.5 * size > track.amount.length ? track.amount.length : start + size;
    found.push({ start, end, rate: sum(track.outcome.slice(start, end)) / (sum(track.amount.slice(start, end)) || 1) });
    start = end;
  }
  return found;
}

function levelAxis(panel, shown) {
  const { track } = panel, usual = track.lines[0][1], write = (value) => level(track, value);
  const values = [...known(shown), ...known(track.estimate), ...track.lines.map((line) => line[1])];
  const low = Math.min(...values), high = Math.max(...values);
  // A far peak bends the scale, so that it is shown whole and the usual level can still be read.
  if (track.kind !== "values") {
    const top = track.kind === "parts" ? Math.min(high * 1.2, 1) : high * 1.2;
    panel.axis(0, top, write, high > 15 * usual ? (value) => Math.asinh(value / usual) : Number);
  } else if (high - low > 40 * track.sigma) {
    panel.axis(low, high, write, (value) => Math.asinh((value - usual) / (3 * track.sigma)), usual);
  } else {
    panel.axis(low - (high - low) / 25, high + (high - low) / 25, write, Number);
  }
}

function dataPanel(track, width) {
  const panel = new Panel(track, width, 190, 10, "The data and the estimate");
  if (isSingle(track)) {
    const groups = bars(track);
    levelAxis(panel, groups.map((bar) => bar.rate));
    const outline = ({ start, end, rate }) =>
      `M${panel.edge(start) + 0.5},${panel.bottom}V${panel.y(rate)}H${panel.edge(end) - 0.5}V${panel.bottom}Z`;
    panel.path("bars data", groups.map(outline).join(""));
  } else {
    levelAxis(panel, [...track.lowest, ...track.highest]);
    const range = (low, i) => (low === null ? "" : `M${panel.x(i)},${panel.y(low)}V${panel.y(track.highest[i])}`);
    panel.path("range data", track.lowest.map(range).join(""));
    const means = panel.points(track.amount.map((_, i) => meanOf(track, i)));
    panel.path("dots data", means.map((point) => `M${point}h0`).join(""));
  }
  const band = [...panel.points(track.high), ...panel.points(track.low).reverse()];
  if (band.length) panel.path("area estimate", `M${band.join("L")}Z`);
  panel.rules(track.lines);
  panel.line("bold estimate", track.estimate);
  return panel;
}

function evidencePanel(track, width) {
  const panel = new Panel(track, width, 180, 42, "The evidence and the decisions");
  const [[, upper], [, lower]] = track.thresholds, [against, ...rivals] = track.evidence;
  const high = Math.max(...known(against), upper + 10), low = Math.min(lower - 10, Math.max(Math.min(...known(against)), -60), -20);
  panel.axis(low - 3, high * 1.15, (db) => `${decibels(short(db))} dB`, (db) => Math.asinh(db / 12));
  panel.rules(track.thresholds);
  if (rivals.length > 1) rivals.forEach((curve, i) => panel.line(`thin r${i + 1}`, curve));
  panel.line("bold ink", against);
  track.marks.forEach((marks, i) => {
    for (const { bit, glyph, tone } of MARKS.toReversed()) {
      const own = bit === 1 && track.verdict[i] ? `g${track.gravities[track.verdict[i]]}` : tone;
      if (marks & bit) panel.text(`mark ${own}`, panel.x(i), TOP - 4, glyph);
    }
  });
  eventAxis(panel);
  return panel;
}

function eventAxis(panel) {
  const { track, bottom } = panel, step = Math.max(1, roundStep((track.events * 125) / (panel.width - LEFT - RIGHT)));
  const ticks = Array.from({ length: Math.floor(track.events / step) }, (_, i) => (i + 1) * step);
  for (const event of new Set([1, ...ticks])) {
    const x = panel.at(event - 0.5);
    panel.path("data", `M${x},${bottom}v4`);
    panel.text("middle", x, bottom + 16, event === 1 ? `${eventName(track)} 1` : commas(event));
    panel.text("middle data", x, bottom + 30, clock(track.time[Math.floor((event - 1) / track.span)]).slice(0, 16));
  }
}

const eventName = (track) => (track.kind === "values" ? "reading" : isSingle(track) ? "part" : "count");

function legend(title, entries) {
  const entry = ([tone, glyph, name]) => html("span", { class: tone }, html("i", {}, glyph), name);
  return html("div", { class: "legend" }, html("b", {}, title), ...entries.map(entry));
}

function charts(track, width) {
  const panels = [dataPanel(track, width), evidencePanel(track, width)];
  for (const panel of panels) watchPointer(panel, panels);
  const title = { parts: "Fraction defective", defects: "Defects a unit", values: "Readings" }[track.kind];
  const observed = isSingle(track) ? ["data", "▮", "observed"]
    : ["data", "●", track.span > 1 ? `mean and range of ${counted(track.span, eventName(track))}` : "observed"];
  const estimate = track.lotsOnly ? [] : [["estimate", "━", "estimate, with its 90 % band"]];
  const [healthy, ...rivals] = track.curves;
  const curves = rivals.length > 1 ? rivals.map((name, i) => [`r${i + 1}`, "─", name]) : [];
  const marks = MARKS.filter(({ bit }) => track.marks.some((marks) => marks & bit)).map((m) => [m.tone, m.glyph, m.name]);
  return [
    legend(title, [observed, ...estimate]),
    panels[0].node,
    legend(track.lotsOnly ? "Evidence, lot by lot" : "Evidence", [["ink", "━", `against ${healthy}`], ...curves, ...marks]),
    panels[1].node,
  ];
}

function explain(track, i) {
  const first = eventsUpTo(track, i) + 1, last = eventsUpTo(track, i + 1), write = (column) => level(track, column[i]);
  const events = last > first ? `s ${commas(first)} to ${commas(last)}` : ` ${commas(first)}`;
  const found = track.mean ? write(track.mean)
    : `${counted(track.outcome[i], track.kind === "parts" ? "failure" : "defect")} in ${counted(track.amount[i], UNITS[track.kind])}`;
  const spread = last > first && !isSingle(track) && track.lowest[i] !== null;
  return [
    `${eventName(track)}${events}   ${clock(track.time[i])}`,
    `observed: ${found}${spread ? ` (${write(track.lowest)} to ${write(track.highest)})` : ""}`,
    track.estimate[i] !== null && `estimate: ${write(track.estimate)} (${write(track.low)} to ${write(track.high)})`,
    !track.lotsOnly && `verdict: ${track.hypotheses[track.verdict[i]]}`,
    ...track.curves.map((name, h) => track.evidence[h][i] !== null && `${h ? "for" : "against"} ${name}: ${decibels(track.evidence[h][i])} dB`),
    ...MARKS.map(({ bit, glyph, name }) => track.marks[i] & bit && `${glyph} ${name}`),
  ].filter(Boolean).join("\n");
}

function watchPointer(panel, panels) {
  const { track, node } = panel, tip = document.getElementById("tip");
  node.onpointermove = ({ clientX, clientY }) => {
    const box = node.getBoundingClientRect();
    const share = (((clientX - box.left) * panel.width) / box.width - LEFT) / (panel.width - LEFT - RIGHT);
    const i = Math.max(0, Math.min(Math.floor((share * track.events) / track.span), track.amount.length - 1));
    for (const each of panels) each.cursor.setAttribute("d", `M${each.x(i)},${TOP}V${each.bottom}`);
    Object.assign(tip, { textContent: explain(track, i), hidden: false });
    tip.style.left = `${clientX + tip.offsetWidth + 30 > innerWidth ? clientX - tip.offsetWidth - 14 : clientX + 14}px`;
    tip.style.top = `${Math.min(clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
  };
  node.onpointerleave = () => {
    tip.hidden = true;
    for (const each of panels) each.cursor.setAttribute("d", "");
  };
}
