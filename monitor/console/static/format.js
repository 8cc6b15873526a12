// Numbers, times and names as a quality engineer reads them.

export const UNITS = { parts: "part", defects: "unit", values: "reading" };
export const LEVEL_NAMES = { parts: "Fraction defective", defects: "Defects a unit", values: "Readings" };

export const commas = (number) => number.toLocaleString("en-US");
export const counted = (count, noun) => `${commas(count)} ${noun}${count === 1 ? "" : "s"}`;
export const short = (number, digits = 3) => Number(number.toPrecision(digits));
export const total = (values) => values.reduce((sum, value) => sum + value, 0);
export const trackName = (track) =>
  [track.machine, track.characteristic, track.stream, track.track_product].filter(Boolean).join(" / ");
export const sentence = (...parts) => parts.filter(Boolean).join(" · ");

export function decibels(db) {
  const size =
    Math.abs(db) < 1e5
      ? commas(Number(Math.abs(db).toFixed(Math.abs(db) < 100 ? 1 : 0)))
      : Math.abs(db).toExponential(0);
  return `${db > 0 ? "+" : db < 0 ? "−" : ""}${size}\u00a0dB`;
}

/** A rate or a mean. A mean is rounded to about a tenth of the track's sigma, where that is known. */
export function level({ kind, sigma }, value) {
  if (kind === "defects") return String(short(value));
  if (kind === "parts")
    return value > 0 && value < 5e-4 ? `${short(value * 1e6)}\u00a0ppm` : `${short(value * 100)}\u00a0%`;
  if (Math.abs(value) >= 1e9) return short(value, 6).toExponential();
  const digits = sigma && value ? Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(sigma)) + 3 : 7;
  return String(short(value, Math.min(Math.max(digits, 1), 15)));
}

export function duration(seconds) {
  const [size, unit] = [
    [86400, "d"],
    [3600, "h"],
    [60, "min"],
  ].find(([each]) => seconds >= 2 * each) ?? [1, "s"];
  return `${Math.max(Math.round(seconds / size), 0)}\u00a0${unit}`;
}

let clockFormat;

/** Every time is shown in the plant's zone, whatever the browser's is. */
export function useZone(timeZone) {
  clockFormat = new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" }); // as ISO 8601
}

export const clock = (time) => (time == null ? "" : clockFormat.format(new Date(time)));
