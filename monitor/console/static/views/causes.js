// Why an incident happened: the rival explanations, a picture of the chosen one, and the defect codes.

import { barList } from "../charts/bars.js";
import { drawContrast } from "../charts/contrast.js";
import { redrawOnChange } from "../charts/canvas.js";
import { button, html, named, note, small, table, update } from "../dom.js";
import { UNITS, commas, counted, decibels, level, trackName } from "../format.js";

const STRONG_DB = 10;
const sideLevel = (track, side) => (side?.level == null ? "–" : level(track, side.level));

function rivals(causes, chosen, choose) {
  const row = (cause, i) => ({
    label: button(named(cause.label), () => choose(i), { class: "link", "aria-pressed": String(cause === chosen) }),
    value: cause.probability,
    text: decibels(cause.evidence_db),
    tone: cause.evidence_db >= STRONG_DB ? "g2" : "data",
  });
  return [html("h3", {}, "Rival explanations"), barList(causes.map(row), 1)];
}

/** The factor's values side by side. A mean has no natural zero, so its bar is its distance from the other parts' mean. */
function values(track, cause) {
  const origin = track.kind === "values" ? (cause.without_value.level ?? track.baseline) : 0;
  const row = ({ value, since, before }) => ({
    label: named(value),
    value: Math.abs(since.level - origin),
    text: [
      sideLevel(track, since),
      before.level != null && html("span", { class: "note" }, ` was ${sideLevel(track, before)}`),
    ],
    tone: value === cause.value ? "g2" : "data",
  });
  const used = cause.values.filter(({ since }) => since.level != null);
  return (
    used.length > 1 && [
      html("h3", {}, "Each ", named(cause.factor), ` since ${UNITS[track.kind]} ${commas(cause.since_part)}`),
      barList(used.map(row)),
    ]
  );
}

function others(track, cause, incidentLink) {
  const listed = new Set(cause.others.map(({ machine }) => machine)).size;
  const columns = {
    Machine: (other) => named(trackName(other)),
    "With it": (other) => [
      sideLevel(track, other.with_value),
      small(counted(other.with_value.parts, UNITS[track.kind])),
    ],
    Without: (other) => sideLevel(track, other.without_value),
    Alarm: (other) => (other.incident ? incidentLink(other.incident, "incident") : "none"),
  };
  return (
    cause.others.length > 0 && [
      html("h3", {}, "Other machines that used ", named(cause.label)),
      table(columns, cause.others),
      cause.other_machines > listed &&
        note(`These are ${commas(listed)} of ${counted(cause.other_machines, "machine")}.`),
    ]
  );
}

function alwaysWorse(track, { always_worse }) {
  const columns = {
    Value: (one) => named(one.label),
    "With it": (one) => sideLevel(track, one.with_value),
    Without: (one) => sideLevel(track, one.without_value),
  };
  return (
    always_worse.length > 0 && [html("h3", {}, "Already different before the incident"), table(columns, always_worse)]
  );
}

function defects(codes) {
  const row = ({ code, count, share, rose, evidence_db }) => ({
    label: named(code),
    value: count,
    text: `${commas(count)} (${Math.round(100 * share)} %)${rose ? `, rose: ${decibels(evidence_db)}` : ""}`,
    tone: rose ? "g2" : "data",
  });
  return codes.length > 0 && [html("h3", {}, "Defect codes"), barList(codes.map(row))];
}

function contrastLegend(cause) {
  const entry = (tone, ...name) => html("span", {}, html("i", { class: tone, "aria-hidden": "true" }, "━"), name);
  return html(
    "div",
    { class: "legend" },
    entry("g2", cause.factor && "with ", named(cause.label)),
    cause.factor && entry("data", "without"),
  );
}

export class Causes {
  /** `incidentLink(id, label)` makes a link to another incident. */
  constructor(track, incidentLink) {
    const [summary, left, about, legend, below] = Array.from({ length: 5 }, () => html("div"));
    const frame = html("div", {
      class: "plot",
      role: "img",
      "aria-label": "The level with and without the chosen cause",
    });
    Object.assign(this, { track, incidentLink, summary, left, about, legend, below, frame });
    this.pictures = html("div", { class: "columns" }, left, html("div", {}, about, legend, frame));
    this.node = html("div", { class: "causes" }, summary, this.pictures, below);
    this.pictures.hidden = true;
    update(summary, note("Weighing the rival explanations…"));
    redrawOnChange(frame, () => this.draw());
  }

  /** The reader's choice of a cause is kept while the explanation changes. */
  show(explanation) {
    const { causes, factors } = (this.explanation = explanation);
    const cause = (this.cause = causes.find(({ label }) => label === this.chosen) ?? causes[0]);
    const weighed = Boolean(cause) && factors.length > 0;
    const choose = (i) => {
      this.chosen = this.explanation.causes[i].label;
      this.show(this.explanation);
    };
    this.pictures.hidden = !weighed;
    update(this.summary, html("p", { class: weighed ? "lead" : "note" }, named(explanation.summary)));
    if (weighed) {
      update(this.left, rivals(causes, cause, choose), values(this.track, cause));
      update(this.about, html("h3", {}, named(cause.label)), cause !== causes[0] && note(named(cause.summary)));
      update(this.legend, contrastLegend(cause));
    }
    update(
      this.below,
      weighed && others(this.track, cause, this.incidentLink),
      alwaysWorse(this.track, explanation),
      defects(explanation.defects),
      weighed && note(explanation.caution),
    );
    this.draw();
  }

  draw() {
    this.plot?.destroy();
    this.plot = this.cause && this.frame.clientWidth ? drawContrast(this.frame, this.track, this.cause) : null;
  }
}
