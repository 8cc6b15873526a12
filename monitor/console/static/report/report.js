// The report's list of tracks. Rows are made a page at a time and charts when a row opens, so thousands stay quick.

import { Chart } from "../charts/chart.js";
import { badge, html, named, small, update } from "../dom.js";
import { UNITS, commas, counted, level, sentence, total, trackName, useZone } from "../format.js";
import { Causes } from "../views/causes.js";
import { rangeAround } from "../views/words.js";
import { seriesFrom } from "./layers.js";

const PAGE = 100;
const OPEN_AT_FIRST = 12;
const [list, more, find, filtered] = ["tracks", "more", "find", "filtered"].map((id) => document.getElementById(id));

async function unpack() {
  const bytes = Uint8Array.from(atob(document.getElementById("data").textContent), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function trackFacts({ track, layers: [whole] }) {
  const found = total(whole.buckets.outcome ?? []);
  return sentence(
    counted(track.parts, UNITS[track.kind]),
    track.kind === "parts" && track.parts && `${level(track, found / track.parts)} defective`,
    track.kind === "defects" && counted(found, "defect"),
    track.incidents && counted(track.incidents, "incident"),
    track.out_of_spec && `${commas(track.out_of_spec)} out of specification`,
    track.rejected && `${counted(track.rejected, "lot")} rejected`,
    track.profile !== track.machine && `profile ${track.profile}`,
  );
}

function strip({ track, layers: [whole] }) {
  const at = (part) => ((100 * part) / track.parts).toFixed(1);
  const stripe = (one) =>
    html("i", {
      class: `g${one.severity}`,
      style: `left: ${at(one.since_part - 1)}%; right: ${100 - at(one.closed_part ?? track.parts)}%`,
    });
  return html("span", { class: "strip" }, whole.incidents.map(stripe));
}

// A mean can be where its profile wants it while readings are out of specification. That must not look green.
function endBadge(track) {
  if (track.retired) return badge("soft", "retired");
  if (!track.severity && track.out_of_spec) return badge("g2", `${commas(track.out_of_spec)} out of spec`);
  if (!track.severity && track.learning) return badge("accent", "still learning");
  return badge(`g${track.severity}`, named(`ends ${track.verdict}`));
}

class Row {
  constructor(entry, open) {
    const { track } = (this.entry = entry);
    const state = !track.lots_only && [strip(entry), endBadge(track)];
    const summary = html("summary", {}, html("b", {}, named(trackName(track))), small(named(trackFacts(entry))), state);
    this.node = html("details", { class: "card", open, ontoggle: () => this.node.open && this.fill() }, summary);
  }

  fill() {
    const { track, layers } = this.entry;
    if (this.chart) return;
    this.chart = new Chart((range) => seriesFrom(this.entry, range));
    this.causes = new Causes(track, (id, label) => html("a", { href: `#incident-${id}` }, label));
    this.why = html("div", {}, html("h3"), this.causes.node);
    this.node.append(html("div", {}, this.chart.node, this.why));
    this.chart.show({});
    this.explain(layers[0].incidents.findLast(({ id }) => report.explanations[id]?.factors.length));
  }

  explain(incident) {
    const explanation = report.explanations[incident?.id];
    this.why.hidden = !explanation;
    if (!explanation) return;
    update(this.why.firstChild, `Why the alarm at ${UNITS[this.entry.track.kind]} ${commas(incident.opened_part)}?`);
    this.causes.show(explanation);
  }

  goTo(incident) {
    this.node.open = true;
    this.fill();
    this.chart.show(rangeAround(incident, this.entry.track));
    this.explain(incident);
    this.node.scrollIntoView();
    this.chart.area.focus({ preventScroll: true });
  }
}

const report = await unpack();
// A track whose count started again has a row for each run. The earlier ones end where they were retired.
for (const [i, entry] of report.tracks.entries()) {
  if (entry.track.id !== report.tracks[i - 1]?.track.id) continue;
  const [{ buckets, incidents }] = entry.layers;
  entry.track = {
    ...entry.track,
    parts: buckets.parts.at(-1),
    incidents: incidents.length,
    out_of_spec: 0,
    rejected: 0,
    retired: true,
  };
}
let wanted = report.tracks;
let rows = [];

function showMore(count = PAGE) {
  const added = wanted
    .slice(rows.length, rows.length + count)
    .map((entry, i) => new Row(entry, rows.length + i < OPEN_AT_FIRST));
  rows.push(...added);
  list.append(...added.map(({ node }) => node));
  for (const row of added) if (row.node.open) row.fill();
  const left = wanted.length - rows.length;
  Object.assign(more, { hidden: !left, textContent: `Show more (${commas(left)} left)` });
}

function search(text) {
  const matches = (name) => name.toLowerCase().includes(text.trim().toLowerCase());
  for (const line of document.querySelectorAll(".scroll tbody tr"))
    line.hidden = !matches(line.querySelector("bdi").textContent);
  wanted = report.tracks.filter(({ track }) => matches(trackName(track)));
  update(filtered, text && `Only what matches “${text}” is shown: ${counted(wanted.length, "track")}.`);
  for (const row of rows.splice(0)) row.chart?.clear();
  list.replaceChildren();
  showMore();
}

function follow(hash) {
  const incidentOf = ({ layers }) => layers[0].incidents.find(({ id }) => hash === `#incident-${id}`);
  const entry = report.tracks.find(incidentOf);
  if (!entry) return;
  if (!wanted.includes(entry)) search((find.value = ""));
  showMore(Math.max(wanted.indexOf(entry) + 1 - rows.length, 0));
  rows[wanted.indexOf(entry)].goTo(incidentOf(entry));
}

useZone(report.zone);
more.onclick = () => showMore();
find.oninput = () => search(find.value);
addEventListener("hashchange", () => follow(location.hash));
// A second click on a link changes no address, and so needs a handler of its own.
addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && follow(location.hash));
addEventListener("beforeprint", () => showMore(wanted.length));
showMore();
follow(location.hash);
document.body.dataset.ready = "true";
