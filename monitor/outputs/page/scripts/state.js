// What the page holds, and what the user has chosen. Every change draws the page again.

const state = {
  live: true,
  missesShown: 0,
  data: null,
  // Why the data is not current.
  problem: null,
  chosen: { model: null, className: null, window: null },
  inputs: new Map(),
};

const troubledFirst = (entries) => entries.sort(([, a], [, b]) => inTrouble(b) - inTrouble(a));

// Until the user chooses, the page follows the trouble.
const chosenOf = (entries, wanted) => entries.find(([name]) => name === wanted) ?? troubledFirst(entries)[0];

// A model in each window that was loaded, its main one first.
const windowsOf = ({ report, otherWindows = [] }, name) =>
  [report, ...otherWindows].filter(({ models }) => Object.hasOwn(models, name)).map(({ models }) => models[name]);

// The floor pages in any window, so one that is under it speaks for the model.
const modelsOf = (data) => troubledFirst(
  Object.entries(data.report.models).map(([name, main]) => [name, windowsOf(data, name).find(underFloor) ?? main]));

function viewOf(data) {
  const [name, worst] = chosenOf(modelsOf(data), state.chosen.model) ?? [];
  if (!worst) return null;
  const model = windowsOf(data, name).find((each) => each.window === state.chosen.window) ?? worst;
  const [className, report] = chosenOf(classesOf(model), state.chosen.className ?? model.alarm?.class);
  return { name, worst, model, className, report, key: JSON.stringify([name, className]) };
}

function choose(changes) {
  Object.assign(state.chosen, changes);
  draw();
  if (state.live) poll();
}

function remember({ key, name, className, model }, changes) {
  Object.assign(state.chosen, { model: name, className, window: model.window });
  state.inputs.set(key, { ...state.inputs.get(key), ...changes });
  draw();
}

function draw() {
  patch(document.getElementById("page"), page());
  const trouble = state.data && modelsOf(state.data).some(([, model]) => inTrouble(model));
  document.title = `${state.problem ? "Not live · " : trouble ? "Alarm · " : ""}threshold-monitor`;
}

function start() {
  const { saved, missesShown } = JSON.parse(document.getElementById("embedded").textContent);
  Object.assign(state, { live: !saved, data: saved, missesShown });
  draw();
  if (!state.live) return;
  poll();
  // Browsers slow a hidden tab's timers.
  document.addEventListener("visibilitychange", () => document.hidden || poll());
}
