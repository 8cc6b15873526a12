// Horizontal bars, in plain elements, so that they wrap, print and can be read aloud.

import { html } from "../dom.js";

/** Each row is {label, value, text, tone}. The longest bar is the greatest value, or `full`. */
export function barList(rows, full = Math.max(...rows.map(({ value }) => value))) {
  const share = (value) => (100 * Math.max(Math.min(value / (full || 1), 1), 0)).toFixed(1);
  const row = ({ label, value, text, tone = "accent" }) =>
    html(
      "li",
      { class: tone },
      html("span", {}, label),
      html("span", { class: "bar" }, html("i", { style: `width: ${share(value)}%` })),
      html("span", { class: "amount" }, text),
    );
  return html("ul", { class: "bars" }, rows.map(row));
}
