// The order of the page. Each part keeps its place, so that an update leaves the others alone.

const MOST_MODELS_PRINTED = 25;

function page() {
  const { data, problem } = state;
  return html("div", { id: "page" },
    html("header.bar", html("h1", "threshold-monitor"), html("span.note", { id: "freshness" }, freshness())),
    html("div.problem", { role: "alert" }, problem && html("p", html("strong", problem), " ",
      data && `The numbers below are from ${moment(data.time)} and are not current. `, "Trying again.")),
    data && html(problem ? "main.stale" : "main", content(data)));
}

function freshness() {
  const { live, problem, data } = state;
  if (!live) return `A saved report${data.origin ? `, made ${moment(data.origin.made)}` : ""}. It does not update.`;
  if (problem) return "Not live";
  return data ? `Live, updated ${moment(data.time)}` : "Loading…";
}

function content(data) {
  const view = viewOf(data);
  const printsAll = state.printing && !state.live && data.models.length <= MOST_MODELS_PRINTED;
  const others = printsAll ? data.models.filter(({ name }) => name !== view.name) : [];
  return [
    html("div.stack", notices(data, view)),
    data.findings.length > 0 && sourcesSection(data.findings),
    (!view || (state.live && !data.has_labels)) && !data.findings.some((each) => each.source) && firstSteps(data, view),
    data.models.length > 1 && modelList(data.models, view),
    view && modelSections(view),
    html("div.stack", others.map(({ name }) => modelSections(viewOfModel(name, data.report.models[name])))),
    originSection(data),
  ];
}

// One part that fails must not take the verdict with it.
function guarded(section, view) {
  try {
    return section(view);
  } catch (error) {
    reportError(error);
    return html("p.caution", "This part of the page failed to draw. The JSON report has its numbers.");
  }
}

function modelSections(view) {
  const sections = [
    statusSection,
    ({ model }) => model.classes && classesSection(view),
    windowBar,
    ({ report }) => report.comparison?.cases > 0 && comparisonSection(view),
    ({ report }) => headlineSection(report),
    ({ report }) => historySection(report),
    ({ report }) => (report.versions.length > 0 || report.releases.length > 0) && versionsSection(report),
    ({ report }) => report.amount && amountSection(report),
    ({ report }) => html("div.columns", driftSection(report), estimatesSection(report)),
    ({ report }) => !leadsWithMisses(report) && html("section.card", missesPart(view)),
    ({ report }) => pastAlarms(report),
    () => html("div.bar.heading", html("h2", "Try another threshold"), note("Nothing here changes the monitor.")),
    explorerSection,
    segmentSections,
    decisionSections,
    ({ report }) => curveSections(report, chosenPoint(report)),
  ];
  return html("div.stack.model", sections.map((each) => guarded(each, view)));
}

function windowBar(view) {
  const { report, className } = view;
  const at = report.threshold === "served" ? "as served" : `at threshold ${report.threshold}`;
  return html("div.bar.heading",
    html("h2", className ? ["Class ", named(className), ` ${at}`] : capital(at), `, over ${scope(report)}`),
    state.live && html("div.windows", { role: "group", "aria-label": "Window" },
      report.windows.map((each) => choice(each === report.window, () => choose(view, { window: each }), each))));
}
