// Asking the console's API, and keeping a page up to date.

const POLL_EVERY = 400;
const REFRESH_EVERY = 15_000;
const STATUS_PATIENCE = 8000; // milliseconds

/** The latest /api/status. */
export const status = {};
/** What keeps the page from being current, by who found it. The shell shows it. */
export const failures = new Map();
const watchers = [];

/** An address with those of the parameters that are not empty. */
export function address(path, parameters = {}) {
  const query = new URLSearchParams(
    Object.entries(parameters).filter(([, value]) => value != null && value !== "" && value !== false),
  );
  return query.size ? `${path}?${query}` : path;
}

/** The parameters in the page's own address. */
export const asked = () => Object.fromEntries(new URLSearchParams(location.search));
/** Put what the page shows into its address, so that the link can be shared. */
export const remember = (parameters) => history.replaceState(null, "", address(location.pathname, parameters));

async function request(url, options) {
  const response = await fetch(url, options).catch(() => Promise.reject(new Error("the console does not answer")));
  if (response.status === 401 && location.pathname !== "/login") location.assign(loginAddress());
  const answer = await response
    .json()
    .catch(() => Promise.reject(new Error(`the console answered with ${response.status}`)));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

export const loginAddress = () => address("/login", { next: location.pathname + location.search });
export const get = (path, parameters) => request(address(path, parameters));
/** Like `get`, but null for what the history does not have. */
export const getIfStored = (path, parameters) =>
  get(path, parameters).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
export const post = (path, body) =>
  request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

class Watcher {
  constructor(refresh, pause) {
    Object.assign(this, { refresh, pause, finished: 0, took: 0 });
  }

  /** One refresh at a time, so that a slow answer never replaces a later one. A call meanwhile runs another after it. */
  async run() {
    if (this.running) return void (this.again = true);
    const started = performance.now();
    Object.assign(this, { running: true, again: false, seen: status.version });
    await this.refresh().then(
      () => failures.delete(this),
      (error) => failures.set(this, error.message),
    );
    Object.assign(this, { running: false, finished: performance.now(), took: performance.now() - started });
    if (this.again) await this.run();
  }

  /** A screen rests at least as long as its last refresh took, so that many screens do not starve the console. */
  isDue() {
    const rested = performance.now() - this.finished;
    const { events, decisions } = status.version;
    if (this.running || rested < this.took) return false;
    if (decisions !== this.seen.decisions && this.pause.decisions <= rested) return true;
    if (events !== this.seen.events && Math.max(this.pause.events, 4 * this.took) <= rested) return true;
    return status.live && rested > Math.max(REFRESH_EVERY, 20 * this.took);
  }
}

/** Run `refresh` now, and again when there are new decisions or events, after the given pauses in milliseconds. */
export function watch(refresh, pause = {}) {
  const watcher = new Watcher(refresh, { decisions: 0, events: 2000, ...pause });
  watchers.push(watcher);
  watcher.first = watcher.run();
  return watcher;
}

export const firstAnswers = () => Promise.all(watchers.map((watcher) => watcher.first));

export async function readStatus() {
  try {
    Object.assign(status, await request("/api/status", { signal: AbortSignal.timeout(STATUS_PATIENCE) }));
    failures.delete(status);
  } catch (error) {
    failures.set(status, error.message);
  }
}

/** Polling holds no connection open, so it works through any proxy and in any number of tabs. */
export async function poll(afterEach) {
  while (true) {
    await new Promise((resolve) => setTimeout(resolve, status.live ? POLL_EVERY : 5 * POLL_EVERY));
    await readStatus();
    if (!failures.has(status)) for (const watcher of watchers) if (watcher.isDue()) watcher.run();
    afterEach();
  }
}
