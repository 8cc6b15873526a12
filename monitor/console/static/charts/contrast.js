// The level with and without a suspected cause. If it is to blame, one line leaves and the other stays.

import { commas, level } from "../format.js";
import { colour, newPlot } from "./canvas.js";
import { Pen } from "./draw.js";
import { axisStyle } from "./panels.js";

/** Draws in `frame`, and returns the plot. */
export function drawContrast(frame, track, { series, since_part }) {
  const line = (tone, width) => ({ stroke: colour(tone), width, points: { show: true, size: 4, fill: colour(tone) } });
  const since = (plot) => {
    const at = Math.max(since_part, series.part[0]);
    new Pen(plot).shade("g2", 0.07, at, series.part.at(-1));
    new Pen(plot).mark("soft", "since", at);
  };
  const options = {
    width: frame.clientWidth,
    height: 220,
    padding: [18, 18, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: {
      x: { time: false },
      y: track.kind === "values" ? {} : { range: (plot, low, high) => [0, high * 1.1 || 0.01] },
    },
    axes: [
      axisStyle({ size: 28, space: 80, grid: { show: false }, values: (plot, ticks) => ticks.map(commas) }),
      axisStyle({ size: 58, values: (plot, ticks) => ticks.map((tick) => level(track, tick)) }),
    ],
    series: [{}, line("data", 1.5), line("g2", 2)],
    hooks: { drawAxes: [since] },
  };
  return newPlot(
    options,
    [series.part, series.part.map((_, i) => series.without_value[i] ?? null), series.with_value],
    frame,
  );
}
