// What someone who was just paged reads first: each model's findings, and an alarm's evidence.

const MODELS_SHOWN = 12;
const FINDINGS_SHOWN = 6;
const WORDS = {
  recall_drop: "Recall fell",
  segment_recall_drop: "Segment fell",
  precision_drop: "Precision fell",
  flags_drop: "Flags fell",
  scores_shift: "Scores shifted",
  ranking_reversed: "Ranking reversed",
  recall_below_floor: "Under floor",
  predictions_stopped: "Predictions stopped",
  labels_stopped: "Labels stopped",
  label_feed_stalled: "Labels missing",
  horizon_outrun: "Labels too slow",
  weighted_recall_below_floor: "Near floor",
  ppv_drift: "PPV drift",
  label_coverage_skewed: "Labels skewed",
  alarm_not_armed: "Alarm not armed",
  labels_unmatched: "Labels unmatched",
  source_down: "Source down",
  source_lagging: "Source behind",
};

const isCritical = ({ findings }) => findings[0]?.severity === "critical";
const firedAt = (alarm) => alarm.time ?? alarm.row;
const windowName = (name) => (name.includes(" ") ? `the latest ${name}` : `the ${name} window`);
const scope = (model) => (state.live
  ? windowName(model.window)
  : classesOf(model).some(([, each]) => each.settled_only) ? "the settled rows" : "all rows");
const firing = ({ alarms }) => alarms.filter((each) => each.cleared == null);
// Misses say nothing about a fall in precision, and come too late for one in flags.
const leadsWithMisses = ({ alarm }) => Boolean(alarm?.kind.endsWith("recall"));
const inSegment = ({ segment, value }) => [" in ", named(segment), " = ", named(value)];
// By kind of alarm: what fell, and the fields for its level and for what was counted.
const FALLS = {
  recall: ["Recall", "recall", "misses"],
  segment_recall: ["Recall", "recall", "misses"],
  precision: ["Precision", "precision", "false_positives"],
  flags: ["Share flagged", "flagged_share", "flags"],
};
const levelsOf = (alarm, [, level] = FALLS[alarm.kind]) => [alarm[`reference_${level}`], alarm[level]];
const errorsOf = (alarm, [, , seen] = FALLS[alarm.kind]) => [alarm[seen], alarm[`expected_${seen}`], seen.replace("_", " ")];
const whatDropped = (alarm) => [FALLS[alarm.kind][0], alarm.segment && inSegment(alarm)];

// With no finding, a recall that is not known is still no good news, and nor is one that may be old.
function verdict(finding, recall, early) {
  if (finding) return { tone: finding.severity === "critical" ? "bad" : "wary", word: WORDS[finding.kind] };
  if (state.data.findings.some((each) => each.source)) return { tone: "plain", word: "Not current" };
  if (recall == null && early) return { tone: "plain", word: "Early estimate" };
  return recall == null ? { tone: "plain", word: "Recall unknown" } : { tone: "good", word: "No findings" };
}

const verdictBadge = ({ tone, word }) => (state.problem ? badge("plain", `Last seen: ${word}`) : badge(tone, word));

function sourcesSection(findings) {
  const [shown, more] = firstFew("sources", FINDINGS_SHOWN, findings);
  return html("section.card.status.wary", { id: "sources", role: "status" },
    html("ul.findings", shown.map((each) => html("li.lead", verdictBadge(verdict(each)), " ", named(each.text)))), more);
}

function modelList(lines, view) {
  const wanted = state.searches.models.toLowerCase();
  const [shown, more] = firstFew("models", MODELS_SHOWN, lines.filter(({ name }) => name.toLowerCase().includes(wanted)));
  const [critical, any] = [isCritical, (each) => each.findings.length].map((test) => lines.filter(test).length);
  return html("nav.stack", { "aria-label": "Models" },
    html("div.bar",
      note(`${count(lines.length)} models: ${count(critical)} critical, ${count(any - critical)} with warnings.`),
      lines.length > MODELS_SHOWN && search("models", "Find a model"), more),
    html("div.models", shown.map((line) => {
      // The chosen model's own report is the newer.
      const { findings: [finding] } = line.name === view?.name ? view.model : line;
      return choice(line.name === view?.name, () => choose(view, { model: line.name, class: null, window: null }),
        html("strong", named(line.name)), verdictBadge(verdict(finding, line.recall, line.early_recall)),
        finding && html("span.note", named(causeOf(finding.text))),
        (line.versus || !finding) && html("span.note", line.versus ? pairedText(line) : `Recall ${line.early_recall ? earlyValue(line.early_recall, "recall") : percent(line.recall)}`));
    })));
}

function levelText(model) {
  const [name, unknown] = classesOf(model).find(([, each]) => each.recall == null) ?? [];
  const reason = unknown?.absent?.recall;
  const early = unknown && !name && unknown.estimates.early_recall;
  if (early) return `Recall is ${isWide(early) ? "somewhere from " : ""}${earlyValue(early, "recall").replace("≈", "about")}, by the labels so far.`;
  if (unknown) return ["Recall", name && [" for class ", named(name)], ` is not known${reason ? `: ${causeOf(reason)}` : ""}.`];
  const { recall, precision } = model.macro ?? model;
  const also = precision == null ? "" : ` and precision ${percent(precision)}`;
  return `${model.macro ? "Macro recall" : "Recall"} is ${percent(recall)}${also} over ${scope(model)}${model.provisional ? ", provisionally" : ""}.`;
}

// A finding about another window or class comes with the way there.
function findingText(view, { text, window, class: className = view.className }) {
  const place = { class: className, ...(state.live && window && { window }) };
  const isElsewhere = className !== view.className || (place.window && window !== view.report.window);
  const cause = causeOf(text);
  const remedy = text.slice(cause.length + "; ".length);
  return [named(remedy ? `${cause}.` : cause), remedy && html("span.remedy", " ", named(capital(remedy))),
    isElsewhere && link(() => choose(view, place), "Show")];
}

function statusSection(view) {
  const { name, model, report } = view;
  // In a saved report, an alarm that is not armed is nothing to act on, so the numbers lead.
  const isAside = !state.live && model.findings[0]?.kind === "alarm_not_armed";
  const [leading, ...rest] = isAside ? [null, ...model.findings] : model.findings;
  const [others, more] = firstFew("findings", FINDINGS_SHOWN, rest);
  const found = verdict(leading, (model.macro ?? model).recall, model.estimates?.early_recall);
  return html(`section.card.status.${isAside ? "plain" : found.tone}`, { id: "status" },
    !isAside && html("div", { role: "status" }, verdictBadge(found)),
    html("h2", named(name), ": ", leading ? findingText(view, leading) : levelText(model)),
    leading && !isCritical(model) && html("p", { id: "level" }, levelText(model)),
    state.live && !model.findings.length && report.unarmed_reason
      && html("p.note", { id: "unarmed" }, `The alarm is not armed yet: ${report.unarmed_reason}.`),
    report.comparison && html("p.lead", { id: "paired" }, view.className && ["Class ", named(view.className), ": "],
      pairedText({ versus: report.comparison.versus, comparison: report.comparison }), "."),
    others.length > 0 && html("ul.findings", others.map((each) =>
      html("li", verdictBadge(verdict(each)), " ", findingText(view, each)))),
    more,
    report.alarm && html("div.columns.narrow-first", evidence(view), leadsWithMisses(report) && missesPart(view)));
}

function evidence({ report, className }) {
  const { alarm } = report;
  const blamed = alarm.segments.map(({ segment, value, misses, expected_misses: expected }) =>
    [[named(segment), " = ", named(value)], count(misses), rough(expected)]);
  const [errors, expected, name] = errorsOf(alarm);
  return html("div", { id: "evidence" },
    html("h3", "Evidence", className && [" for class ", named(className)]),
    html("p.lead", html("strong", `${count(errors)} ${name}`),
      ` where ${rough(expected)} were expected, since around `, dated(alarm.began), "."),
    blamed.length > 0 && table("Extra misses", ["Most extra misses", "Misses", "Expected"], blamed),
    note("The alarm fired at ", dated(firedAt(alarm)), ". ", state.live || report.settled_only
      ? `It ${alarm.kind === "flags" ? "needs no labels" : "counts unsettled predictions too"}, so the settled numbers may not show the fall yet.`
      : "The totals below include the rows from before the fall."));
}

function pastAlarms({ alarms }) {
  const [rows, more] = firstFew("past-alarms", FINDINGS_SHOWN, alarms.filter((each) => each.cleared != null).reverse());
  return rows.length > 0 && card("past-alarms", "Earlier alarms",
    table("Earlier alarms", ["What fell", "Began", "Cleared", "From", "To"],
      rows.map((each) => [[whatDropped(each), each.withdrawn && [", until ", named(each.version), " was withdrawn"]], dated(each.began), dated(each.cleared), ...levelsOf(each).map(percent)])),
    more);
}
