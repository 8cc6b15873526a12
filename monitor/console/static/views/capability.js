// Cp, Cpk, Pp and Ppk, each with its interval.

import { factList, html, note, small } from "../dom.js";
import { commas, level, short } from "../format.js";

export function capabilityView(track, capability) {
  const fixed = (number) => number?.toFixed(2) ?? "?";
  const index = (found) =>
    found && [
      html("span", { class: found.value < 1 && "warn" }, fixed(found.value)),
      small(`${fixed(found.low)} to ${fixed(found.high)}`),
    ];
  const { cp, cpk, pp, ppk, sigma_within, sigma_overall } = capability;
  return [
    factList({ Cp: index(cp), Cpk: index(cpk), Pp: index(pp), Ppk: index(ppk) }, "figures four"),
    factList({
      Readings: commas(capability.readings),
      Mean: level(track, capability.mean),
      "Sigma within": sigma_within && String(short(sigma_within)),
      "Sigma overall": sigma_overall && String(short(sigma_overall)),
      "Out of specification":
        (capability.lsl ?? capability.usl) != null && capability.out_of_spec != null && commas(capability.out_of_spec),
    }),
    ppk && note(`The intervals are 95 %. The indices are by the ${capability.method} method.`),
    capability.notes.map((text) => note(text)),
  ];
}
