// One incident: what happened, why, what to hold, and what was done. Printed, it is the record for an audit.

import { address, asked, get, remember, status, watch } from "../api.js";
import { Chart } from "../charts/chart.js";
import { badge, button, card, factList, html, named, note, small, update } from "../dom.js";
import { UNITS, clock, duration, trackName } from "../format.js";
import { actionForm } from "../views/actions.js";
import { Causes } from "../views/causes.js";
import { decisionItem, incidentLink, partLink, setTitle } from "../views/common.js";
import { holdCards } from "../views/hold.js";
import { ending, headlineOf, moment, rangeAround, suspectFrom, verdictBadge, when } from "../views/words.js";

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
  const by = (name) => name && [" by ", named(name)],
    waiting = incident.open && html("span", { class: "warn" }, "not yet");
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

export async function show(main, id) {
  const path = `/api/incidents/${id}`;
  let incident = await get(path);
  const track = await get(`/api/tracks/${incident.track}`),
    { first_part, last_part } = asked();
  let zoomed = first_part || last_part ? { first_part, last_part } : null;
  const onZoom = (range) => {
    zoomed = range;
    remember({ ...asked(), first_part: 1, last_part: null, ...range });
  };
  const chart = new Chart((range) => get(`/api/tracks/${track.id}/series`, { ...range, at: incident.opened_at }), {
    onZoom,
    partLink,
  });
  const [head, summary, printed] = [
    html("div"),
    html("section", { class: "card" }),
    html("p", { class: "note print" }),
  ];
  const story = html("ol", { class: "story" }),
    actions = actionForm({ incident: incident.id }),
    hold = holdCards(path, track);
  const causes = new Causes(track, incidentLink),
    why = Object.assign(card("Why", causes.node), { id: "why" });
  const around = rangeAround(incident);

  setTitle(`Incident on ${trackName(incident)}`);
  main.append(
    html(
      "div",
      { class: "heading" },
      head,
      button("Print record", () => print()),
    ),
    summary,
    html(
      "div",
      { class: "split" },
      html(
        "div",
        { class: "stack" },
        html("section", { class: "card", "aria-label": "Chart" }, chart.node),
        why,
        hold.lists,
      ),
      html(
        "div",
        { class: "stack first" },
        status.live && html("div", { class: "screen" }, card("Respond", actions.node)),
        hold.totals,
        card("Story", story),
      ),
    ),
    printed,
  );
  addEventListener("beforeprint", () =>
    update(
      printed,
      `Printed from line-monitor (${status.source}) on ${clock(status.now)}. Times are in ${status.zone}.`,
    ),
  );
  watch(() => chart.show(zoomed ?? around), { decisions: 500 });
  watch(
    async () => {
      incident = await get(path);
      Object.assign(around, rangeAround(incident));
      update(head, heading(incident));
      update(summary, facts(incident, UNITS[track.kind]));
      update(
        story,
        incident.story.map((decision) => decisionItem(decision)),
      );
      actions.offer([
        !incident.acknowledged && "acknowledge",
        "note",
        ...(incident.open ? ["reset", "rebase", "pause"] : []),
      ]);
    },
    { events: Infinity },
  );
  watch(
    async () => {
      const explanation = await get(`${path}/causes`);
      causes.show(explanation);
      hold.offer(explanation.causes);
    },
    { decisions: 5000, events: 5000 },
  );
}
