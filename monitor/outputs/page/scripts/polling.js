// Keeps the live page's data current, or says why it is not.

const QUICKEST_POLL = 2000;
const SLOWEST_POLL = 15_000;
const PATIENCE = 15_000;
// The page opens on the trouble, and then stays where it `opened` until the user chooses.
const polling = { round: 0, timer: null, opened: null };

// Under the page's own path, for a proxy's prefix, and without any password typed into its URL.
function address(path, query = {}) {
  const url = new URL(location.origin + location.pathname.replace(/\/?$/, "/") + path);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  return url;
}

async function get(path, query) {
  const options = { cache: "no-store", signal: AbortSignal.timeout(PATIENCE) };
  const response = await fetch(address(path, query), options);
  const body = await response.json();
  if (!response.ok) throw Object.assign(new Error(body.error), { status: response.status });
  // The monitor's clock, since the reader's may differ.
  return { ...body, time: new Date(response.headers.get("Date") ?? Date.now()) };
}

const whyItFailed = ({ status, message }) =>
  (status ? `The monitor answered ${status}: ${message}.` : "The monitor cannot be reached.");

async function load() {
  const before = state.data;
  const model = state.chosen.model ?? polling.opened?.model;
  const className = state.chosen.class ?? (before?.name === model ? viewOf(before ?? {})?.className : null);
  const data = await get("v1/page", { model, class: className, window: state.chosen.window, curve_at: chosenThreshold() });
  const view = viewOf(data);
  if (!view) return data;
  const whose = { model: view.name, class: view.className };
  polling.opened ??= whose;
  // The list stands still, so that an id can be copied. A new alarm is worth a new one.
  const about = JSON.stringify([view.key, view.report.alarm?.kind, view.report.alarm?.value]);
  data.listed = before?.listed?.about === about && before.listed.misses.length
    ? before.listed
    : { about, ...(await get("v1/misses", whose)) };
  data.misses = data.listed.misses;
  const { threshold } = chosenPoint(view.report);
  if (Object.keys(view.report.segments).length && threshold != null && threshold !== view.report.threshold) {
    data.steps = [await get("v1/page/segments", { ...whose, window: view.report.window, curve_at: threshold })];
  }
  return data;
}

async function poll() {
  clearTimeout(polling.timer);
  const [round, began] = [++polling.round, performance.now()];
  const outcome = await load().then((data) => ({ data, problem: null }), (error) => ({ problem: whyItFailed(error) }));
  if (round !== polling.round) return;
  // A monitor that is slow to answer is asked less often.
  const pause = Math.min(SLOWEST_POLL, Math.max(QUICKEST_POLL, 5 * (performance.now() - began)));
  polling.timer = setTimeout(poll, pause);
  Object.assign(state, outcome);
  try {
    draw();
  } catch (error) {
    // Or the last drawing would stay up, and pass for current.
    Object.assign(state, { data: null, problem: "The page failed to draw the report." });
    draw();
    throw error;
  }
}
