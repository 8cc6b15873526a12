// A track's chart, for the console and the report alike. It zooms and reads out by mouse, touch and keyboard.

import { button, html, note, update } from "../dom.js";
import { UNITS, commas, trackName } from "../format.js";
import { newPlot, redrawOnChange } from "./canvas.js";
import { bucketsOf } from "./marks.js";
import { dataPanel, evidencePanel } from "./panels.js";
import { dataLegend, evidenceLegend, readout } from "./readout.js";

const FEWEST_PARTS = 10;
const HINT = "Point or tap to read. Drag to zoom. Keys: ← → read, + − zoom, Page Up and Page Down move, 0 shows all.";
const RESTARTED = ". The count has started again on this track: choose a period to see another run.";
let chartsMade = 0;

export class Chart {
  /**
   * `load(range)` gives a series as the API does, or null. A range is {first_part, last_part}, or {} for everything.
   * `onZoom(range)` hears of the user's zooming.
   */
  constructor(load, { onZoom = () => {}, partLink } = {}) {
    Object.assign(this, {
      load,
      onZoom,
      partLink,
      plots: [],
      range: {},
      asked: 0,
      index: null,
      key: `chart-${chartsMade++}`,
    });
    this.frames = [html("div", { class: "plot" }), html("div", { class: "plot" })];
    this.legends = [html("div", { class: "legend" }), html("div", { class: "legend" })];
    this.caption = html("span", { class: "caption" });
    this.readout = html("div", { class: "readout", "aria-live": "polite" }, note(HINT));
    const keys = { tabindex: 0, role: "application", onkeydown: (event) => this.press(event) };
    this.area = html(
      "div",
      { class: "plots", ...keys },
      this.legends[0],
      this.frames[0],
      this.legends[1],
      this.frames[1],
    );
    this.node = html(
      "div",
      { class: "chart" },
      html("div", { class: "tools" }, this.caption, this.buttons()),
      this.area,
      this.readout,
    );
    redrawOnChange(this.area, () => this.draw());
  }

  buttons() {
    const tool = (glyph, label, act) => button(glyph, act, { "aria-label": label, title: label });
    return [
      tool("←", "Earlier", () => this.move(-0.5, 1)),
      tool("→", "Later", () => this.move(0.5, 1)),
      tool("+", "Zoom in", () => this.move(0, 0.25)),
      tool("−", "Zoom out", () => this.move(0, 4)),
      button("All", () => this.zoom({})),
    ];
  }

  /** Show a range, or the same one with newer data. A slow answer never replaces a later one. */
  async show(range = this.range) {
    const asked = ++this.asked;
    const changed = range !== this.range;
    this.range = range;
    const series = await this.load(range);
    const text = JSON.stringify(series);
    if (asked !== this.asked || (!changed && (this.dragging || text === this.text))) return;
    Object.assign(this, { series, text, index: changed ? null : this.index });
    this.draw();
  }

  draw() {
    const width = this.area.clientWidth;
    if (this.series === null) update(this.caption, "The history has no events of this track.");
    if (!this.series || !width) return;
    const { track, marks, incidents } = this.series;
    const buckets = bucketsOf(this.series);
    this.clear();
    this.area.setAttribute("aria-label", `Chart of ${trackName(track)}. ${HINT}`);
    if (!buckets.length) return update(this.caption, "No events are stored for this period.");
    const from = buckets[0].start;
    const last = buckets.at(-1).parts;
    const to = Math.max(last, from + 1);
    this.parts = Math.max(track.parts, last);
    this.view = { track, buckets, marks, incidents, from, to: to + (to - from) / 150, width };
    update(
      this.caption,
      `${UNITS[track.kind]}s ${commas(Math.floor(from) + 1)} to ${commas(last)} of ${commas(this.parts)}`,
      this.series.remark,
      this.series.runs > 1 && RESTARTED,
    );
    update(this.legends[0], dataLegend(this.view));
    update(this.legends[1], evidenceLegend(this.view));
    this.plots = [dataPanel, evidencePanel].map((panel, i) => this.plot(...panel(this.view), this.frames[i]));
  }

  clear() {
    for (const plot of this.plots.splice(0)) plot.destroy();
  }

  plot(options, data, frame) {
    const select = (plot) => {
      const [from, to] = [0, plot.select.width].map((offset) => plot.posToVal(plot.select.left + offset, "x"));
      if (plot.select.width && this.dragging === plot) this.zoom(this.within(from, to));
    };
    const cursor = {
      y: false,
      points: { show: false },
      sync: { key: this.key },
      drag: { setScale: false, dist: 6 },
      bind: { dblclick: () => null },
    };
    const plot = newPlot({ ...options, cursor, hooks: { ...options.hooks, setSelect: [select] } }, data, frame);
    const point = ({ clientX }) => {
      const part = plot.posToVal(clientX - plot.over.getBoundingClientRect().left, "x");
      this.read(this.view.buckets.findLastIndex(({ start }) => start < part));
    };
    plot.over.onpointermove = point;
    plot.over.onpointerdown = (event) => {
      point(event);
      this.dragging = event.pointerType === "mouse" ? plot : null;
      addEventListener("mouseup", () => (this.dragging = null), { once: true });
    };
    return plot;
  }

  read(index) {
    const { buckets } = this.view;
    this.index = Math.max(0, Math.min(index, buckets.length - 1));
    update(this.readout, readout(this.view, buckets[this.index], this.partLink));
  }

  /** Move the cursor as the pointer would. */
  step(index) {
    this.read(index);
    for (const plot of this.plots)
      plot.setCursor({ left: plot.valToPos(this.view.buckets[this.index].parts, "x"), top: 10 });
  }

  press(event) {
    if (!this.view || event.ctrlKey || event.metaKey || event.altKey) return;
    const last = this.view.buckets.length - 1;
    const stride = event.shiftKey ? 10 : 1;
    const act = {
      ArrowLeft: () => this.step((this.index ?? last + 1) - stride),
      ArrowRight: () => this.step((this.index ?? -1) + stride),
      Home: () => this.step(0),
      End: () => this.step(last),
      PageUp: () => this.move(-0.5, 1),
      PageDown: () => this.move(0.5, 1),
      "+": () => this.move(0, 0.25),
      "-": () => this.move(0, 4),
      0: () => this.zoom({}),
    }[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  }

  /** Shift the range by a share of its width, and scale it. Zooming in keeps to the last point that was read. */
  move(shift, scale) {
    if (!this.view) return;
    const { buckets, from } = this.view;
    const width = buckets.at(-1).parts - from;
    const centre = (scale < 1 && buckets[this.index]?.parts) || from + width * (0.5 + shift);
    this.zoom(this.within(centre - (width * scale) / 2, centre + (width * scale) / 2));
  }

  /** The nearest range that lies on the track. One that reaches the newest part stays open, and so follows new ones. */
  within(from, to) {
    const { parts } = this;
    const width = Math.max(Math.round(to - from), FEWEST_PARTS);
    const first = Math.max(1, Math.min(Math.round(from) + 1, Math.ceil(parts) - width + 1));
    return first + width > parts ? { first_part: first } : { first_part: first, last_part: first + width - 1 };
  }

  zoom(range) {
    this.onZoom(range);
    return this.show(range);
  }
}
