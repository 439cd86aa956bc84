// Keeps the live page's data current, or says why it is not.

const QUICKEST_POLL = 2000;
const SLOWEST_POLL = 15_000;
const PATIENCE = 15_000;
const polling = { round: 0, timer: null };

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
  return { body, time: new Date(response.headers.get("Date") ?? Date.now()) };
}

// Beyond each model's main window: the one that is chosen, and any in which a floor could page.
function otherWindowsNeeded({ models }) {
  return new Set(Object.values(models).flatMap((model) => {
    const [[, { window: main, windows, recall_floor: floor }]] = classesOf(model);
    return windows.filter((each) => each !== main && (floor || each === state.chosen.window));
  }));
}

async function load() {
  const before = state.data && viewOf(state.data);
  const chosen = state.inputs.get(before?.key)?.threshold;
  const query = { curve_at: chosen === "served" ? null : chosen };
  const [{ body: report, time }, { body: settings }] = await Promise.all([get("v1/report", query), get("v1/fields")]);
  const data = { report, settings, time, otherWindows: [], misses: [] };
  for (const window of otherWindowsNeeded(report)) {
    data.otherWindows.push((await get("v1/report", { ...query, window })).body);
  }
  const view = viewOf(data);
  if (view) data.misses = (await get("v1/misses", { model: view.name })).body.misses;
  return data;
}

async function poll() {
  clearTimeout(polling.timer);
  const [round, began] = [++polling.round, performance.now()];
  const outcome = await load().then(
    (data) => ({ data, problem: null }),
    ({ status, message }) => ({
      problem: status ? `The monitor answered ${status}: ${message}.` : "The monitor cannot be reached.",
    }));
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
