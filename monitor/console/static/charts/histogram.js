// A histogram of readings, with the specification limits.

import { commas, level } from "../format.js";
import { newPlot } from "./canvas.js";
import { Pen } from "./draw.js";
import { axisStyle } from "./panels.js";

/** Draws in `frame`, and returns the plot. */
export function drawHistogram(frame, track, { edges, counts }, { lsl, usl }) {
  const limits = [
    ["LSL", lsl],
    ["USL", usl],
  ].filter(([, value]) => value != null);
  const ends = [edges[0], edges.at(-1), ...limits.map(([, value]) => value)];
  const margin = (Math.max(...ends) - Math.min(...ends) || 1) / 20;
  const draw = (plot) => {
    const pen = new Pen(plot);
    pen.bars(
      "accent",
      0.65,
      counts.map((count, i) => [edges[i], edges[i + 1], 0, count]),
    );
    for (const [name, value] of limits) {
      pen.shade("ink", 1, value, value);
      pen.mark("ink", `${name} ${level(track, value)}`, value);
    }
  };
  const options = {
    width: frame.clientWidth,
    height: 210,
    padding: [20, 28, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: {
      x: { time: false, range: () => [Math.min(...ends) - margin, Math.max(...ends) + margin] },
      y: { range: () => [0, Math.max(...counts) * 1.05] },
    },
    axes: [
      axisStyle({
        size: 28,
        space: 70,
        grid: { show: false },
        values: (plot, ticks) => ticks.map((tick) => level(track, tick)),
      }),
      axisStyle({
        size: 58,
        values: (plot, ticks) => ticks.map((tick) => (Number.isInteger(tick) ? commas(tick) : "")),
      }),
    ],
    series: [{}, { paths: () => null, points: { show: false } }],
    hooks: { draw: [draw] },
  };
  return newPlot(options, [edges.slice(1), counts], frame);
}
