// Incidents by filter, with their causes and how long they took.

import { address, asked, get, status, watch } from "../api.js";
import { barList } from "../charts/bars.js";
import { card, choice, factList, field, html, named, note, small, update } from "../dom.js";
import { commas, duration, short } from "../format.js";
import { askedWithTimes, filters, incidentTable, periodFields, setTitle } from "../views/common.js";

const PAGE = 100;
const STATES = [
  ["", "Any"],
  ["open", "Open"],
  ["unacknowledged", "Not acknowledged"],
  ["ended", "Ended"],
  ["no_cause", "No cause given"],
  ["false_alarm", "False alarm"],
];

function figures(found) {
  const took = (times) => (times ? [duration(times.median), small(`9 in 10 within ${duration(times.p90)}`)] : "–");
  const allowed = found.false_alarms_allowed;
  return factList(
    {
      Incidents: [
        commas(found.incidents),
        small(`${commas(found.open)} open, ${commas(found.unacknowledged)} not acknowledged`),
      ],
      "Marked as false": [
        commas(found.false_alarms),
        allowed != null && small(`the budget allows ${commas(short(allowed, 2))}`),
      ],
      "Median time to acknowledge": took(found.to_acknowledge),
      "Median time to repair": took(found.to_repair),
    },
    "figures two",
  );
}

function pareto({ causes, without_cause, incidents }) {
  const row = (label, count, tone) => ({
    label,
    tone,
    value: count,
    text: `${commas(count)} (${Math.round((100 * count) / incidents)} %)`,
  });
  const link = (cause) => html("a", { href: address("/incidents", { ...asked(), offset: null, cause }) }, named(cause));
  const rows = [
    ...causes.map(([cause, count]) => row(link(cause), count)),
    ...(without_cause ? [row("none given", without_cause, "data")] : []),
  ];
  return rows.length ? barList(rows) : note("No incident.");
}

function pager(shown, all) {
  const offset = Number(asked().offset ?? 0);
  const link = (label, to) => [" · ", html("a", { href: address("/incidents", { ...asked(), offset: to }) }, label)];
  if (shown === all) return null;
  return note(
    `${commas(offset + 1)} to ${commas(offset + shown)} of ${commas(all)}`,
    offset > 0 && link("Newer", Math.max(offset - PAGE, 0)),
    offset + shown < all && link("Older", offset + PAGE),
  );
}

export async function show(main) {
  const [numbers, causes, list] = [html("div"), html("div"), html("div")];
  const { machine, cause } = asked();
  const watcher = watch(
    async () => {
      const { search, state, cause, since, until, offset } = askedWithTimes();
      const query = { machine, search, state, cause, since, until };
      const [incidents, statistics] = await Promise.all([
        get("/api/incidents", { ...query, offset, limit: PAGE }),
        get("/api/statistics", query),
      ]);
      update(numbers, figures(statistics));
      update(causes, pareto(statistics));
      update(list, incidentTable(incidents, "No incident matches."), pager(incidents.length, statistics.incidents));
    },
    { events: Infinity },
  );
  const known = [...new Set([...status.causes, cause].filter(Boolean))];
  const form = filters(
    () => watcher.run(),
    field("Search", html("input", { type: "search", name: "search", placeholder: "Machine, verdict or cause" })),
    field("State", choice("state", STATES)),
    field("Cause", choice("cause", [["", "Any"], ...known.map((each) => [each, each])])),
    periodFields(),
  );
  setTitle("Incidents");
  main.append(
    html("h1", {}, "Incidents", machine && [" on ", named(machine)]),
    form,
    html("div", { class: "columns" }, card("Response", numbers), card("Causes", causes)),
    card("Newest first", list),
  );
}
