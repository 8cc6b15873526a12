// The decisions and limit lines that a chart shows, and how each looks.

const MARKS = {
  alarm: { glyph: "▼", tone: "g2", name: "alarm" },
  recovered: { glyph: "●", tone: "g0", name: "recovered" },
  reset: { glyph: "◆", tone: "accent", name: "reset" },
  confirmed: { glyph: "✓", tone: "g0", name: "repair confirmed" },
  baseline: { glyph: "◇", tone: "accent", name: "baseline learnt" },
  improved: { glyph: "▲", tone: "g0", name: "improved" },
  outlier: { glyph: "○", tone: "g1", name: "outlier" },
  accept: { glyph: "□", tone: "g0", name: "lot accepted" },
  reject: { glyph: "✕", tone: "g2", name: "lot rejected" },
  retired: { glyph: "■", tone: "soft", name: "retired" },
};

export const markStyle = (mark) => MARKS[mark.mark];

/** Specification limits are solid and dark, and bound single readings. The limits of the mean or rate are dashed and red. */
export function limitLines(kind) {
  const limit = { name: kind === "values" ? "mean limit" : "rate limit", tone: "g2", dash: [6, 4] };
  return {
    baseline: { name: "baseline", tone: "g0", dash: [2, 3] },
    limit_low: limit,
    limit_high: limit,
    lsl: { name: "LSL", tone: "ink", dash: [] },
    usl: { name: "USL", tone: "ink", dash: [] },
  };
}

/** The columns of a series as a list of buckets. A bucket holds the parts after `start`, up to and including `parts`. */
export function bucketsOf({ buckets: columns, evidence }) {
  return columns.parts.map((parts, i) => {
    const at = (source) => Object.fromEntries(Object.entries(source).map(([name, column]) => [name, column[i]]));
    return {
      ...at(columns),
      start: i ? columns.parts[i - 1] : Math.min(columns.first_part[0] - 1, parts),
      evidence: at(evidence),
    };
  });
}

/** Whether each event is one part's pass or fail, as opposed to a count of many. */
export const arePassFail = (track, buckets) =>
  track.kind === "parts" && buckets.every(({ amount, count }) => amount <= count);
