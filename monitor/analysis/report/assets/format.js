// Elements, numbers and scales. Text only ever enters the page through `append`, which never reads it as markup.

const UNITS = { parts: "part", defects: "unit", values: "reading" };

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const known = (values) => values.filter((value) => value !== null);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const commas = (number) => number.toLocaleString("en-US");
const counted = (count, noun) => `${commas(count)} ${noun}${count === 1 ? "" : "s"}`;
const short = (number, digits = 3) => Number(number.toPrecision(digits));
const clock = (seconds) => (seconds === null ? "" : new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " "));

function decibels(db) {
  const size = Math.abs(db) < 1e5 ? commas(Math.abs(db)) : Math.abs(db).toExponential(0);
  return (db > 0 ? "+" : db < 0 ? "−" : "") + size;
}

function level(track, value) {
  if (track.kind === "values") return Math.abs(value) < 1e9 ? String(short(value, 12)) : short(value, 10).toExponential();
  if (track.kind === "defects") return String(short(value));
  return value > 0 && value < 5e-4 ? `${short(value * 1e6)} ppm` : `${short(value * 100)} %`;
}

/** The round number (1, 2 or 5 times a power of ten) at or above a step. */
function roundStep(step) {
  const power = 10 ** Math.floor(Math.log10(step));
  return power * [1, 2, 5, 10].find((times) => times * power >= step * 0.999);
}

/** A vertical scale, on which `bend` spaces the values evenly. Its ticks are the roundest numbers that fit. */
function verticalScale(low, high, top, bottom, bend, centre = 0) {
  const y = (value) => bottom - ((bend(value) - bend(low)) / (bend(high) - bend(low))) * (bottom - top);
  const ticks = [];
  const offer = (value) => {
    if (value >= low && value <= high && ticks.every((tick) => Math.abs(y(tick) - y(value)) >= 20)) ticks.push(value);
  };
  if (bend === Number) {
    const step = roundStep((high - low) / 6);
    for (let i = 0; i <= 7; i++) offer((Math.ceil(low / step) + i) * step);
    return { y, ticks };
  }
  offer(centre);
  const largest = Math.ceil(Math.log10(Math.max(high - centre, centre - low)));
  for (const times of [1, 5, 2]) {
    for (let power = largest; power > largest - 40; power--) {
      for (const side of [1, -1]) offer(centre + side * times * 10 ** power);
    }
  }
  return { y, ticks };
}
