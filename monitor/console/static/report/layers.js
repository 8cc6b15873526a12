// The report has no server to ask, so zooming chooses among the views of a track that the page holds.

const LEAST_COVER = 0.6; // of the range asked for, which a closer view must span

/** The indices [start, end) of a layer's buckets that touch a range. */
function touching({ buckets }, first, last) {
  const start = buckets.parts.findIndex((parts) => parts >= first);
  return [start < 0 ? buckets.parts.length : start, buckets.first_part.findLastIndex((part) => part <= last) + 1];
}

/** A series like the API's, from the layer that has the most detail over the range. The first layer spans the track. */
export function seriesFrom({ track, layers }, { first_part, last_part }) {
  const first = first_part ?? 0;
  const last = Math.min(last_part ?? Infinity, track.parts);
  const cover = ({ buckets }) => Math.min(buckets.parts.at(-1), last) - Math.max(buckets.first_part[0], first);
  const detail = (layer) => touching(layer, first, last).reduce((start, end) => end - start);
  const closer =
    first > 1 || last < track.parts
      ? layers.slice(1).filter((layer) => cover(layer) >= LEAST_COVER * (last - first))
      : [];
  const layer = [layers[0], ...closer].reduce((best, each) => (detail(each) > detail(best) ? each : best));
  const [start, end] = touching(layer, first, last);
  const cut = (columns) =>
    Object.fromEntries(Object.entries(columns).map(([name, column]) => [name, column.slice(start, end)]));
  const buckets = cut(layer.buckets);
  const coarse = end - start < 50 && buckets.count.some((count) => count > 1);
  return {
    track,
    buckets,
    evidence: cut(layer.evidence),
    marks: layer.marks.filter(({ parts }) => parts >= buckets.first_part[0] - 1 && parts <= buckets.parts.at(-1)),
    incidents: layer.incidents,
    remark: coarse && ". The report has single events only near alarms; “monitor console FILE” has them all.",
  };
}
