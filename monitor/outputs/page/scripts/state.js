// What the page holds, and what the user has chosen. Every change draws the page again.

// These stand in the address, so that a reload, the back button and a link all keep the view.
const PLACE = ["model", "class", "window"];
const INPUTS = ["threshold", "miss_cost", "false_positive_cost", "prevalence"];

const state = {
  live: true,
  printing: false,
  data: null,
  // Why the data is not current.
  problem: null,
  chosen: {},
  // What was typed for the other models and classes.
  inputs: new Map(),
  // The parts that are unfolded, the search boxes, and the fate of an id.
  opened: new Set(),
  searches: { models: "", misses: "" },
  lookup: null,
};

const classesOf = (model) => (model.classes ? Object.entries(model.classes) : [[null, model]]);
const only = (keys, from) => Object.fromEntries(keys.map((key) => [key, from[key]]));
const keyOf = (name, className) => JSON.stringify([name, className ?? ""]);

function viewOfModel(name, model, wanted) {
  // The monitor sends one class in full.
  const whole = classesOf(model).filter(([, each]) => each.curve);
  const classNamed = (text) => whole.find(([className]) => className === text);
  const [className, report] = classNamed(wanted) ?? classNamed(model.worst_class) ?? whole[0];
  return { name, model, className, report, key: keyOf(name, className) };
}

function viewOf(data) {
  if (state.live) return data.model && viewOfModel(data.name, data.model);
  const { name } = data.models.find((each) => each.name === state.chosen.model) ?? data.models[0] ?? {};
  return name != null && viewOfModel(name, data.report.models[name], state.chosen.class);
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  state.chosen = Object.fromEntries([...given].filter(([key]) => [...PLACE, ...INPUTS].includes(key)));
}

function writeAddress(how = "replaceState") {
  // In a notebook's frame, the address is not the page's own.
  if (window !== top) return;
  const url = new URL(location.href);
  url.hash = new URLSearchParams(Object.entries(state.chosen).filter(([, value]) => value != null));
  history[how](null, "", url);
}

function refresh() {
  draw();
  if (state.live) poll();
}

function choose(view, place) {
  const next = { model: view.name, class: view.className, window: state.chosen.window, ...place };
  state.inputs.set(view.key, only(INPUTS, state.chosen));
  state.chosen = { ...next, ...state.inputs.get(keyOf(next.model, next.class)) };
  state.lookup = null;
  writeAddress("pushState");
  refresh();
}

// A slider that is being dragged is not yet `done`.
function enter(view, inputs, done = true) {
  Object.assign(state.chosen, { model: view.name, class: view.className }, inputs);
  if (done) writeAddress();
  if (done && "threshold" in inputs) refresh();
  else draw();
}

function draw() {
  patch(document.getElementById("page"), page());
  const trouble = state.data?.models.some(isCritical) ? "Alarm" : WORDS[state.data?.findings[0]?.kind];
  document.title = [state.problem ? "Not live" : trouble, "threshold-monitor"].filter(Boolean).join(" · ");
}

function savedData(saved) {
  const urgency = (line) => isCritical(line) + (line.findings.length > 0);
  const models = Object.entries(saved.report.models)
    .map(([name, model]) => ({
      name, findings: model.findings, recall: (model.macro ?? model).recall,
      comparison: model.comparison, versus: classesOf(model)[0][1].comparison?.versus,
    }))
    .sort((a, b) => urgency(b) - urgency(a) || Boolean(b.versus) - Boolean(a.versus));
  return { ...saved, ...only(["rejected", "sample", "findings"], saved.report), models };
}

function start() {
  const saved = JSON.parse(document.getElementById("embedded").textContent);
  Object.assign(state, { live: !saved, data: saved && savedData(saved) });
  addEventListener("popstate", () => (readAddress(), refresh()));
  for (const [event, printing] of [["beforeprint", true], ["afterprint", false]]) {
    addEventListener(event, () => (Object.assign(state, { printing }), draw()));
  }
  // Browsers slow a hidden tab's timers.
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  readAddress();
  refresh();
}
