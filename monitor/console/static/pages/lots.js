// Decided lots, each with its sample and the rule that decided it.

import { address, asked, get, watch } from "../api.js";
import { badge, card, choice, field, html, named, note, small, table, update } from "../dom.js";
import { commas, decibels } from "../format.js";
import { askedWithTimes, eventTable, filters, periodFields, setTitle, trackLink } from "../views/common.js";
import { lotRule, when } from "../views/words.js";

const MOST = 200;
const MOST_IN_SAMPLE = 1000;
const COLUMNS = {
  Lot: (lot) => html("a", { href: address("/lots", { track: lot.track, lot: lot.lot }) }, named(lot.lot)),
  Outcome: (lot) => (lot.outcome === "accept" ? badge("g0", "accepted") : badge("g2", "rejected")),
  Machine: trackLink,
  Decided: (lot) => when(lot.time),
  Sample: (lot) => `${commas(lot.defective)} defective in ${commas(lot.inspected)}`,
  Rule: (lot) => [lotRule(lot), small(`${decibels(lot.evidence_db[lot.verdict])} for `, named(lot.verdict))],
};

async function showLot(main, { track, lot }) {
  const { machine, thresholds } = await get(`/api/tracks/${encodeURIComponent(track)}`);
  const decided = html("div");
  const sample = html("div");
  const rule = thresholds.map(({ name, db }) => `${name} at ${decibels(db)}`).join(", ");
  setTitle(`Lot ${lot}`);
  main.append(
    html("h1", {}, "Lot ", named(lot)),
    card("Decision", decided, note(`Evidence against a good lot: ${rule}.`)),
    card("Sample", sample),
  );
  watch(
    async () => {
      const [lots, events] = await Promise.all([
        get("/api/lots", { machine, search: lot, limit: 10_000 }),
        get(`/api/tracks/${encodeURIComponent(track)}/events`, { lot, limit: MOST_IN_SAMPLE }),
      ]);
      update(
        decided,
        table(
          COLUMNS,
          lots.filter((one) => one.lot === lot && one.track === track),
          "It is not decided.",
        ),
      );
      update(
        sample,
        events.length === MOST_IN_SAMPLE && note(`These are the last ${commas(MOST_IN_SAMPLE)} results.`),
        eventTable(events, "Its results are no longer kept."),
      );
    },
    { decisions: 5000, events: 10_000 },
  );
}

export async function show(main) {
  if (asked().lot) return showLot(main, asked());
  const list = html("div");
  const watcher = watch(
    async () => {
      const { search, outcome, since, until } = askedWithTimes();
      const lots = await get("/api/lots", { search, outcome, since, until, limit: MOST });
      update(
        list,
        table(COLUMNS, lots, "No decided lot matches."),
        lots.length === MOST && note(`These are the newest ${MOST}. Filter to see others.`),
      );
    },
    { events: Infinity },
  );
  const form = filters(
    () => watcher.run(),
    field("Search", html("input", { type: "search", name: "search", placeholder: "Lot" })),
    field(
      "Outcome",
      choice("outcome", [
        ["", "Any"],
        ["reject", "Rejected"],
        ["accept", "Accepted"],
      ]),
    ),
    periodFields(),
  );
  setTitle("Lots");
  main.append(html("h1", {}, "Lots"), form, card("Newest first", list));
}
