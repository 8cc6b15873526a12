// A canvas does not follow the page as other elements do, so plots are drawn again for a new width or new colours.

const DARK = matchMedia("(prefers-color-scheme: dark)");
const colours = new Map();
let printing = false;

addEventListener("beforeprint", () => (printing = true));
addEventListener("afterprint", () => (printing = false));

/** The colour that the style sheet gives a name. Paper is light, whatever the screen is. */
export function colour(name) {
  const scheme = DARK.matches && !printing ? "dark" : "light";
  const key = `${scheme} ${name}`;
  if (!colours.has(key)) {
    const probe = document.body.appendChild(document.createElement("i"));
    probe.style.cssText = `color-scheme: ${scheme}; color: var(--${name})`;
    colours.set(key, getComputedStyle(probe).color);
    probe.remove();
  }
  return colours.get(key);
}

export function newPlot(options, data, frame) {
  const plot = new uPlot(options, data, frame);
  if (printing) plot.batch(() => {}); // uPlot would draw a moment later, when the page has been printed
  return plot;
}

/** Call `draw` whenever the plots within `node` are out of date. */
export function redrawOnChange(node, draw) {
  new ResizeObserver(() => node.clientWidth !== node.querySelector(".uplot")?.offsetWidth && draw()).observe(node);
  DARK.addEventListener("change", () => printing || draw());
  for (const event of ["beforeprint", "afterprint"]) addEventListener(event, () => DARK.matches && draw());
}
