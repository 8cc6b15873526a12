// The parts and lots to hold for an incident.

import { address, asked, get, remember, watch } from "../api.js";
import { card, factList, html, named, note, table, update } from "../dom.js";
import { UNITS, commas, counted } from "../format.js";
import { eventTable } from "./common.js";
import { when } from "./words.js";

const SHOWN_PARTS = 5;
const SHOWN_LOTS = 100;
const LOT_COLUMNS = {
  Lot: (lot) => named(lot.lot),
  Parts: (lot) => commas(lot.parts),
  From: (lot) => when(lot.first_time),
  To: (lot) => when(lot.last_time),
};

function holdTotals(hold, unit) {
  return [
    factList(
      { "To hold": counted(hold.parts, unit), Lots: hold.lot_count > 0 && commas(hold.lot_count) },
      "figures two",
    ),
    hold.has_refused &&
      html("p", { class: "warn" }, "The list is not whole: some events were refused. `monitor invalid` has them."),
    hold.missing > 0 &&
      html(
        "p",
        { class: "warn" },
        `The list is not whole: the history lacks ${counted(hold.missing, `suspect ${unit}`)}.`,
      ),
  ];
}

function holdLists(hold) {
  const first = hold.first.slice(0, SHOWN_PARTS);
  const rest = (shown, all, noun) =>
    all > shown && note(`The first ${commas(shown)} of ${counted(all, noun)}. The CSV has them all.`);
  return [
    hold.lots.length > 0 && [
      table(LOT_COLUMNS, hold.lots),
      rest(hold.lots.length, hold.lot_count, "lot"),
      html("h3", {}, "Parts"),
    ],
    eventTable(first),
    rest(first.length, hold.events, "result"),
  ];
}

/** Which parts are meant, as the page's address has it: the whole suspect range if there is no factor. */
const scopeOf = ({ factor = null, value = null, widen }) => ({ factor, value, widen: widen ? "true" : null });
const keyOf = (scope) => JSON.stringify(scopeOf(scope));

function scopeName({ factor, value, widen }) {
  if (!factor) return "The whole suspect range";
  return `${widen ? "Every part in the plant" : "Only suspect parts"} with ${factor} ${value}`;
}

function offerScopes(select, causes) {
  const ofCauses = causes.filter(({ factor }) => factor).flatMap((cause) => [cause, { ...cause, widen: true }]);
  const names = new Map([{}, ...ofCauses, asked()].map((scope) => [keyOf(scope), scopeName(scope)]));
  const options = [...names].map(([value, name]) => html("option", { value }, name));
  update(select, options);
  Object.assign(select, { value: keyOf(asked()), hidden: names.size === 1 });
}

/** Returns two cards, `totals` and `lists`, and `offer(causes)`, which lets the list be narrowed or widened to each. */
export function holdCards(path, track) {
  const totals = html("div");
  const lists = html("div");
  const select = html("select", { "aria-label": "Which parts to hold" });
  const download = html(
    "a",
    { class: "button primary", download: `hold-${path.split("/").at(-1)}.csv` },
    "Download CSV",
  );
  const refresh = async () => {
    const scope = scopeOf(asked());
    const hold = await get(`${path}/hold`, { ...scope, limit: SHOWN_LOTS }).catch((error) => ({ error }));
    if (keyOf(scope) !== keyOf(asked())) return;
    download.hidden = Boolean(hold.error);
    const found = hold.error
      ? html("p", { class: "warn" }, `No list: ${hold.error.message}.`)
      : holdTotals(hold, UNITS[track.kind]);
    update(totals, html("p", { class: "print" }, named(scopeName(scope))), found);
    update(lists, !hold.error && holdLists(hold));
  };
  const watcher = watch(refresh, { decisions: 2000, events: 5000 });
  const aim = () => download.setAttribute("href", address(`${path}/hold.csv`, scopeOf(asked())));
  select.onchange = () => {
    remember({ ...asked(), ...JSON.parse(select.value) });
    aim();
    for (const part of [totals, lists]) update(part); // the old numbers must not pass for those of the new choice
    watcher.run();
  };
  offerScopes(select, []);
  aim();
  return {
    offer: (causes) => offerScopes(select, causes),
    totals: card("Hold", html("div", { class: "act", id: "hold" }, totals, select, download)),
    lists: card("What to hold", lists),
  };
}
