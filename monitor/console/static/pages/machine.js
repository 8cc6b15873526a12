// One machine: its tracks and its incidents.

import { address, asked, get, watch } from "../api.js";
import { card, html, named, note, table, update } from "../dom.js";
import { UNITS, counted, level, sentence } from "../format.js";
import { incidentTable, setTitle, stateBadge } from "../views/common.js";
import { when } from "../views/words.js";

const MOST_TRACKS = 2000;
const TRACK_COLUMNS = {
  Track: (track) =>
    html(
      "a",
      { href: `/tracks/${track.id}` },
      named(sentence(track.characteristic, track.stream, track.track_product) || track.kind),
    ),
  State: stateBadge,
  Estimate: (track) => track.estimate != null && level(track, track.estimate),
  Baseline: (track) => track.baseline != null && level(track, track.baseline),
  Seen: (track) => counted(track.parts, UNITS[track.kind]),
  "Last event": (track) => when(track.time),
  Profile: (track) => named(track.profile),
};

export async function show(main) {
  const { machine } = asked();
  const tracks = html("div");
  const incidents = html("div");
  if (!machine) throw new Error("the address names no machine");
  setTitle(machine);
  const all = note(html("a", { href: address("/incidents", { machine }) }, "All its incidents, with statistics"));
  main.append(html("h1", {}, named(machine)), card("Tracks", tracks), card("Latest incidents", incidents, all));
  watch(async () => {
    const found = await get("/api/tracks", { machine, limit: MOST_TRACKS });
    update(
      tracks,
      table(TRACK_COLUMNS, found, "No machine has this name."),
      found.length === MOST_TRACKS && note(`These are the ${counted(MOST_TRACKS, "most severe track")}.`),
    );
  });
  watch(async () => update(incidents, incidentTable(await get("/api/incidents", { machine, limit: 20 }))), {
    events: Infinity,
  });
}
