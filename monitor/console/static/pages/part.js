// One serial number's results at every station.

import { address, asked, get, watch } from "../api.js";
import { card, field, html, named, note, small, table, update } from "../dom.js";
import { commas, level, sentence, trackName } from "../format.js";
import { eventResult, incidentLink, lotLink, setTitle } from "../views/common.js";
import { when } from "../views/words.js";

const MOST = 1000;

function station(event) {
  const around = {
    first_part: Math.max(Math.round(event.parts) - 50, 1),
    last_part: Math.round(event.parts) + 50,
    at: event.time,
  };
  return html("a", { href: address(`/tracks/${event.track}`, around) }, named(trackName(event)));
}

const COLUMNS = {
  Station: station,
  Time: (event) => when(event.time),
  Result: (event) => [eventResult(event), event.retest && small("retest"), event.defect && small(named(event.defect))],
  Specification: ({ lsl, usl }) =>
    sentence(lsl != null && `LSL ${level({}, lsl)}`, usl != null && `USL ${level({}, usl)}`),
  Lot: (event) => event.lot && lotLink(event.lot),
  Factors: (event) => named(sentence(...Object.entries(event.factors).map((pair) => pair.join(" ")))),
  Suspect: (event) =>
    event.incident ? incidentLink(event.incident, html("span", { class: "warn" }, "in an incident")) : "no",
};

export async function show(main) {
  const { serial } = asked();
  const results = html("div");
  const input = html("input", { type: "search", name: "serial", value: serial, required: true, autofocus: !serial });
  const form = html(
    "form",
    { class: "filters screen", role: "search" },
    field("Serial number", input),
    html("button", { class: "primary" }, "Find"),
  );
  setTitle(serial ? `Part ${serial}` : "Parts");
  main.append(html("h1", {}, serial ? ["Part ", named(serial)] : "Find a part"), form);
  if (!serial) return main.append(note("Type or scan a serial number to see its results at every station."));
  main.append(card("Results at every station", results));
  watch(
    async () => {
      const events = await get("/api/parts", { serial, limit: MOST });
      update(
        results,
        table(COLUMNS, events, "The history has no part with exactly this serial number."),
        events.length === MOST && note(`These are the newest ${commas(MOST)}.`),
      );
    },
    { decisions: 10_000, events: 10_000 },
  );
}
