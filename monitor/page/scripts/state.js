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

function viewOf({ report: { models }, windowed }) {
  const [name, usual] = chosenOf(Object.entries(models), state.chosen.model) ?? [];
  if (!usual) return null;
  const model = (state.chosen.window && new Map(Object.entries(windowed?.models ?? {})).get(name)) || usual;
  const [className, report] = chosenOf(classesOf(model), state.chosen.className ?? model.alarm?.class);
  return { name, model, className, report, key: JSON.stringify([name, className]) };
}

function choose(changes) {
  Object.assign(state.chosen, changes);
  draw();
  if (state.live) poll();
}

function remember({ key, name, className }, changes) {
  Object.assign(state.chosen, { model: name, className });
  state.inputs.set(key, { ...state.inputs.get(key), ...changes });
  draw();
}

function draw() {
  patch(document.getElementById("page"), page());
  const trouble = Object.values(state.data?.report.models ?? {}).some(inTrouble);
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
