
// The list of tracks. Rows are made a page at a time and charts when a row opens, so thousands stay quick.

const PAGE = 100, OPEN_AT_FIRST = 12;
const [list, more, find] = ["tracks", "more", "find"].map((id) => document.getElementById(id));

async function unpack() {
  const bytes = Uint8Array.from(atob(document.getElementById("data").textContent), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function facts(track) {
  const total = sum(track.amount), failed = sum(track.outcome ?? []), peak = Math.max(...known(track.evidence[0]));
  return [
    counted(total, UNITS[track.kind]),
    track.kind === "parts" && total && `${level(track, failed / total)} defective`,
    track.kind === "defects" && counted(failed, "defect"),
    track.incidents && counted(track.incidents, "incident"),
    track.rejections && (track.kind === "values" ? `${commas(track.rejections)} out of specification` : `${counted(track.rejections, "lot")} rejected`),
    !track.lotsOnly && Number.isFinite(peak) && `peak ${decibels(peak)} dB`,
    track.profile !== track.name && `profile ${track.profile}`,
  ].filter(Boolean).join(" · ");
}

function strip(track) {
  const stripe = ({ start, end, tone }) => {
    const [from, to] = [start, end].map((bucket) => (200 * eventsUpTo(track, bucket)) / track.events);
    return svg("rect", { class: tone, x: Math.min(from, 199), width: Math.max(to - from, 1), height: 1 });
  };
  return svg("svg", { class: "strip", viewBox: "0 0 200 1", preserveAspectRatio: "none" }, ...troubles(track).map(stripe));
}

// A mean can be where its profile wants it while readings are out of specification. That must not look green.
function badge(track) {
  const gravity = track.gravities[track.hypotheses.indexOf(track.now)];
  if (!gravity && track.kind === "values" && track.rejections) return html("span", { class: "badge g2" }, `${commas(track.rejections)} out of spec`);
  return html("span", { class: `badge g${gravity}` }, `ends ${track.now}`);
}

function row(track, open) {
  const state = track.lotsOnly ? [] : [strip(track), badge(track)];
  const summary = html("summary", {}, html("b", {}, html("bdi", {}, track.name)), html("small", {}, facts(track)), ...state);
  const node = html("details", { class: "card", id: `track-${track.id}` }, summary);
  node.open = open;
  node.ontoggle = () => node.open && node.children.length === 1 && node.append(...charts(track, Math.max(list.clientWidth, 560)));
  node.ontoggle();
  return node;
}

const tracks = await unpack();
let wanted = tracks;

function showMore() {
  const shown = list.children.length;
  list.append(...wanted.slice(shown, shown + PAGE).map((track, i) => row(track, shown + i < OPEN_AT_FIRST)));
  const left = wanted.length - list.children.length;
  Object.assign(more, { hidden: !left, textContent: `Show more (${commas(left)} left)` });
}

function search(text) {
  wanted = tracks.filter((track) => track.name.toLowerCase().includes(text.toLowerCase()));
  list.replaceChildren();
  showMore();
}

function goToHash() {
  const track = tracks.find(({ id }) => location.hash === `#track-${id}`), node = () => list.querySelector(location.hash);
  if (!track) return;
  if (!node()) search((find.value = track.name));
  while (!node()) showMore();
  node().open = true;
  node().scrollIntoView();
}

more.onclick = showMore;
find.oninput = () => search(find.value);
window.onhashchange = goToHash;
showMore();
goToHash();
document.body.dataset.ready = "true";
