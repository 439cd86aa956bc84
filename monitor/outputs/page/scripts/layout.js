// The order of the page.

function page() {
  const { data, problem } = state;
  return html("div", { id: "page" },
    html("header.bar", html("h1", "threshold-monitor"), html("span.note", { id: "freshness" }, freshness())),
    html("div.problem", { role: "alert" }, problem && html("p", html("strong", problem), " ",
      data && `The numbers below are from ${moment(data.time)} and are not current. `, "Trying again.")),
    data && html(problem ? "main.stale" : "main", notices(data.report), content(data)));
}

function freshness() {
  if (!state.live) return "A saved report. It does not update.";
  if (state.problem) return "Not live";
  return state.data ? `Live, updated ${moment(state.data.time)}` : "Loading…";
}

function notices({ partitions, rejected }) {
  const numbers = Object.keys(partitions ?? {});
  const rebuilding = numbers.filter((n) => !partitions[n]);
  return [
    partitions && html("p.caution", { id: "partitions" },
      `This replica shows only its own Kafka partitions (${numbers.join(", ")}), not the whole topic.`,
      rebuilding.length > 0 && ` Still being rebuilt, and left out: ${rebuilding.join(", ")}.`),
    rejected > 0 && html("p.caution", { id: "rejected" }, `Rejected rows, which are in none of these numbers: ${count(rejected)}.`),
  ];
}

function content(data) {
  const view = viewOf(data);
  if (!view) return [emptySection(data)];
  const { name, model, className, report } = view;
  const models = modelsOf(data);
  return [
    models.length > 1 && modelList(models, name),
    statusSection(view),
    model.classes && classesSection(view),
    html("div.bar.heading",
      html("h2", pointTitle(report, className), `, over ${scope(report)}`),
      state.live && html("div.windows", { role: "group", "aria-label": "Window" },
        report.windows.map((each) => choice(each === report.window, () => choose({ model: name, window: each }), each)))),
    headlineSection(report),
    historySection(report),
    html("div.columns", driftSection(report), estimatesSection(report)),
    html("div.stack", segmentSections(report)),
    !leadsWithMisses(report) && html("section.card", missesPart(name, className, report)),
    pastAlarms(report),
    html("div.bar.heading", html("h2", "Try another threshold"), note("Nothing here changes the monitor.")),
    explorerSection(view),
  ];
}

function pointTitle({ threshold }, className) {
  if (threshold === "served") return className ? ["Class ", named(className), " as served"] : "As served";
  return [className ? ["Class ", named(className), " at"] : "At", ` threshold ${threshold}`];
}
