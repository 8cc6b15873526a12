// Vertical scales. A far peak bends the scale, so that it is shown whole and the usual level can still be read.

/** uPlot's options for a scale and its axis. With a `bend`, it is linear within that distance of `centre`, then logarithmic. */
export function verticalScale(low, high, bend, centre = 0) {
  const range = () => [low, high];
  if (!bend) return { scale: { range }, axis: { space: 28 } };
  const fwd = (value) => Math.asinh((value - centre) / bend);
  const bwd = (bent) => centre + bend * Math.sinh(bent);
  const splits = (plot) => roundTicks(low, high, centre, (value) => plot.valToPos(value, "y"));
  return { scale: { range, distr: 100, fwd, bwd }, axis: { splits, filter: (plot, ticks) => ticks } };
}

/** The roundest distances from the centre whose labels do not touch. */
function roundTicks(low, high, centre, position) {
  const ticks = [];
  const offer = (value) => {
    const fits = ticks.every((tick) => Math.abs(position(tick) - position(value)) >= 22);
    if (value >= low && value <= high && fits) ticks.push(value);
  };
  offer(centre);
  const largest = Math.ceil(Math.log10(Math.max(high - centre, centre - low)));
  for (const times of [1, 5, 2]) {
    for (let power = largest; power > largest - 40; power--) {
      for (const side of [1, -1]) offer(centre + side * times * 10 ** power);
    }
  }
  return ticks.sort((a, b) => a - b);
}
