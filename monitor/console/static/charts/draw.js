// What is drawn on a chart beside its curves: ranges, bars, limit lines and marks. Canvas units are device pixels.

import { colour } from "./canvas.js";

export const CHART_FONT = "11px Inter, system-ui, sans-serif";

export class Pen {
  constructor(plot) {
    Object.assign(this, plot.bbox, { plot, context: plot.ctx, pixel: uPlot.pxRatio });
  }

  x(value) {
    return this.plot.valToPos(value, "x", true);
  }
  y(value) {
    return this.plot.valToPos(value, "y", true);
  }

  /** Run `draw` with a colour and an opacity, inside the plot's frame unless `clip` is false. */
  paint(tone, opacity, draw, clip = true) {
    const { context } = this;
    context.save();
    if (clip) {
      context.beginPath();
      context.rect(this.left, this.top, this.width, this.height);
      context.clip();
    }
    context.fillStyle = context.strokeStyle = colour(tone);
    const font = CHART_FONT.replace("11", 11 * this.pixel);
    Object.assign(context, {
      globalAlpha: opacity,
      lineWidth: this.pixel,
      font,
      textAlign: "left",
      textBaseline: "middle",
    });
    context.beginPath();
    draw(context);
    context.restore();
  }

  /** Shade the parts after `from`, up to `to`. It is at least two pixels wide, so that no range is lost. */
  shade(tone, opacity, from, to, height = this.height) {
    const width = Math.max(this.x(to) - this.x(from), 2 * this.pixel);
    this.paint(tone, opacity, (context) =>
      context.fillRect(this.x(from), this.top + this.height - height, width, height),
    );
  }

  dots(tone, radius, points) {
    this.paint(tone, 1, (context) => {
      for (const [x, y] of points) {
        context.moveTo(this.x(x), this.y(y));
        context.arc(this.x(x), this.y(y), radius * this.pixel, 0, 2 * Math.PI);
      }
      context.fill();
    });
  }

  /** Each bar is [from, to, low, high]. */
  bars(tone, opacity, bars) {
    this.paint(tone, opacity, (context) => {
      for (const [from, to, low, high] of bars) {
        const width = this.x(to) - this.x(from);
        const gap = width > 4 * this.pixel ? this.pixel : 0;
        context.rect(this.x(from), this.y(high), Math.max(width - gap, this.pixel), this.y(low) - this.y(high));
      }
      context.fill();
    });
  }

  /** A limit line, which may change in steps. Each step is [from, to, value]. */
  steps(tone, dash, steps) {
    this.paint(tone, 1, (context) => {
      context.setLineDash(dash.map((length) => length * this.pixel));
      for (const [from, to, value] of steps) {
        context.moveTo(Math.max(this.x(from), this.left), this.y(value));
        context.lineTo(Math.min(this.x(to), this.left + this.width), this.y(value));
      }
      context.stroke();
    });
  }

  /** Names of lines, each {tone, text, value}: in the margin if there is one, else inside. They are moved apart. */
  labels(labels, inMargin) {
    const gap = 13 * this.pixel;
    const sorted = labels.toSorted((a, b) => b.value - a.value);
    const heights = sorted.map(({ value }) => this.y(value));
    heights.forEach((y, i) => (heights[i] = Math.max(y, i ? heights[i - 1] + gap : this.top + gap / 2)));
    for (let i = heights.length - 1; i >= 0; i--) {
      heights[i] = Math.min(heights[i], (heights[i + 1] ?? this.top + this.height + gap / 2) - gap);
    }
    sorted.forEach(({ tone, text }, i) =>
      this.label(tone, text, this.left + (inMargin ? this.width : 0) + 6 * this.pixel, heights[i]),
    );
  }

  label(tone, text, x, y) {
    const { pixel } = this;
    const backing = (context) =>
      context.fillRect(x - 2 * pixel, y - 6 * pixel, context.measureText(text).width + 4 * pixel, 12 * pixel);
    this.paint("card", 0.85, backing, false);
    this.paint(tone, 1, (context) => context.fillText(text, x, y), false);
  }

  /** A symbol above the plot. */
  mark(tone, glyph, at) {
    const write = (context) =>
      Object.assign(context, { textAlign: "center" }).fillText(glyph, this.x(at), this.top - 8 * this.pixel);
    this.paint(tone, 1, write, false);
  }
}
