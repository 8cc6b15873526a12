// The parts and lots to hold for an incident.

import { address, asked, get, remember, watch } from "../api.js";
import { card, factList, html, named, note, table, update } from "../dom.js";
import { UNITS, commas, counted } from "../format.js";
import { eventTable } from "./common.js";
import { when } from "./words.js";

const SHOWN_PARTS = 5,
  SHOWN_LOTS = 100;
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

/** Returns two cards, `totals` and `lists`, and `offer(causes)`, which adds the choices of narrowing to a cause or widening. */
export function holdCards(path, track) {
  const totals = html("div"),
    lists = html("div"),
    download = html("a", { class: "button primary", download: `hold-${path.split("/").at(-1)}.csv` }, "Download CSV");
  const scope = () => (({ factor, value, widen }) => ({ factor, value, widen }))(asked());
  const keyOf = ({ factor = null, value = null, widen }) =>
    JSON.stringify({ factor, value, widen: widen ? "true" : null });
  const describe = ({ factor, value, widen }) =>
    !factor
      ? "The whole suspect range"
      : widen
        ? `Every part in the plant with ${factor} ${value}`
        : `Only suspect parts with ${factor} ${value}`;
  const watcher = watch(
    async () => {
      const chosen = scope(),
        hold = await get(`${path}/hold`, { ...chosen, limit: SHOWN_LOTS });
      update(totals, html("p", { class: "print" }, named(describe(chosen))), holdTotals(hold, UNITS[track.kind]));
      update(lists, holdLists(hold));
    },
    { decisions: 2000, events: 5000 },
  );
  const select = html("select", { "aria-label": "Which parts to hold" });
  const aim = () => (download.href = address(`${path}/hold.csv`, scope()));
  select.onchange = () => {
    remember({ ...asked(), ...JSON.parse(select.value) });
    aim();
    for (const part of [totals, lists]) update(part); // the old numbers must not pass for those of the new choice
    watcher.run();
  };

  function offer(causes) {
    const scopes = [
      {},
      ...causes.filter(({ factor }) => factor).flatMap((cause) => [cause, { ...cause, widen: true }]),
      scope(),
    ];
    const options = new Map(scopes.map((each) => [keyOf(each), describe(each)]));
    update(
      select,
      [...options].map(([value, label]) => html("option", { value }, label)),
    );
    Object.assign(select, { value: keyOf(scope()), hidden: options.size === 1 });
  }

  offer([]);
  aim();
  return {
    offer,
    totals: card("Hold", html("div", { class: "act", id: "hold" }, totals, select, download)),
    lists: card("What to hold", lists),
  };
}
