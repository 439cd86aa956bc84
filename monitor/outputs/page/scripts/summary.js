// The numbers at the operating threshold, and how far they can be trusted.

function earlyFigure({ estimates }, title, key) {
  const early = estimates[`early_${key}`];
  return early && figure(title, earlyValue(early, key), isWide(early) ? "With 95% confidence" : `95%: ${interval(early.bounds)}`,
    ["From the labels so far, for ", dated(early.since), " to ", dated(early.through)]);
}

function headlineSection(report) {
  const { absent, baseline, recall_floor: floor } = report;
  const ratio = (title, key, ...more) => figure(title, percent(report[key]),
    absent[key] && sentence(causeOf(absent[key])),
    firing(report).some((each) => each.kind === key && report[key] > (levelsOf(each)[0] + (each[key] ?? NaN)) / 2)
      && "Mostly from before the fall",
    report[`${key}_bounds`] && `95%: ${interval(report[`${key}_bounds`])}`,
    baseline[key] != null && `Baseline ${percent(baseline[key])}`, ...more);
  const remedies = [...new Set(Object.values(absent).map(remedyOf))].filter(Boolean);
  const floorRemark = floor && (floor.breached
    ? html("strong.breach", `Under the floor of ${percent(floor.floor)}`)
    : `Floor ${percent(floor.floor)}`);
  const fall = (title, key) => {
    const alarm = firing(report).find((each) => each.kind === key);
    const [before, after] = alarm ? levelsOf(alarm) : [];
    return after != null && figure(`${title} since the fall`, html("span.breach", `≈ ${percent(after)}`),
      `From ${percent(before)}`, "Allowing for labels to come");
  };
  // While a ratio is not settled, its estimate stands in its place.
  const early = (title, key) => report[key] == null && earlyFigure(report, title, key);
  return html("section.card", { id: "headline" },
    figures(
      fall("Recall", "recall"),
      fall("Precision", "precision"),
      early("Early recall", "recall") || ratio("Recall", "recall", floorRemark),
      early("Early precision", "precision") || ratio("Precision (PPV)", "precision"),
      figure("PPV drift", change(report.ppv_drift), sentence(causeOf(absent.ppv_drift ?? "against the baseline"))),
      ratio("Prevalence", "prevalence")),
    early("", "recall") && html("p.note", { id: "unsettled" }, `No settled recall yet: ${causeOf(absent.recall)}.`),
    remedies.length > 0 && html("p.caution", `For the absent numbers: ${remedies.join("; ")}.`),
    report.provisional && html("p.caution", html("strong", "Provisional: "), `${report.provisional_reason}.`),
    labelling(report));
}

function labelling({ window, covers, settled, label_delay: delay, coverage, predictions, labelled, baseline }) {
  const behind = state.live && (state.data.time - Date.parse(settled)) / 1000;
  const side = (key) => html("dd", meter(coverage[key]),
    coverage[key] == null ? `No ${key} predictions` : `${percent(coverage[key])} of ${key}`);
  return html("dl.labelling", { id: "labelling" },
    covers && predictions > 0 && window.includes(" ") && html("div", html("dt", `The latest ${window} are of predictions`),
      html("dd", { id: "covers" }, covers.after ? ["From ", dated(covers.after)] : "From the first", " to ", dated(covers.through))),
    html("div", html("dt", "Settled up to"),
      html("dd", settled ? moment(settled) : "The input has no times, so row order stands for time."),
      delay && html("dd.note", behind >= 2 && `${duration(behind)} behind. `, sentence(delay.description))),
    html("div", html("dt", `Labelled: ${count(labelled)} of ${count(predictions)}`), side("flagged"), side("unflagged")),
    html("div", html("dt", "Baseline"), html("dd", baselineOrigin(baseline))));
}

function baselineOrigin({ ready, progress, source, start, end }) {
  if (!ready) return `Still being learned: ${progress}.`;
  if (source === "file") return "From baseline.file.";
  return start ? [dated(start), " to ", dated(end)] : "The first predictions.";
}

function driftSection(report) {
  const { ppv_drift_parts: parts, absent } = report;
  return card("drift", "PPV drift by cause",
    parts
      ? causes([["The population (prevalence)", parts.prevalence], ["The classifier (error rates)", parts.classifier]])
      : unavailable(absent.ppv_drift ?? absent.prevalence ?? "the baseline lacks an error rate"),
    parts && note(`Together: ${change(report.ppv_drift)} of precision against the baseline.`));
}

function estimatesSection(report) {
  const { from_scores: scored, score_drift: drift } = report.estimates;
  const basis = "Calibrated on the baseline";
  const estimate = (title, share, ...remarks) => share != null && figure(title, `≈ ${percent(share)}`, ...remarks);
  const early = (title, key) => report[key] != null && earlyFigure(report, title, key);
  const found = [
    early("Early recall", "recall"),
    early("Early precision", "precision"),
    estimate("Recall by scores", scored?.recall, basis),
    estimate("Precision by scores", scored?.precision, basis),
    drift != null && figure("Score drift", decimal(drift), "KS distance from the baseline"),
  ];
  return card("estimates", ["Latest predictions ", badge("wary", "Estimates")],
    found.some(Boolean) ? figures(found) : unavailable(report.estimates.early_recall ? "only the early estimates above" : "there is too little to estimate from"),
    note("Not measurements, and never paged on. Scores alone cannot show positives that look like negatives."));
}
