// What someone who was just paged reads first: each model's state, and an alarm's evidence.

const classesOf = (model) => (model.classes ? Object.entries(model.classes) : [[null, model]]);
const underFloor = (model) => classesOf(model).find(([, each]) => each.recall_floor?.breached);
const inTrouble = (model) => Boolean(model.alarm || underFloor(model));
const firedAt = (alarm) => alarm.time ?? alarm.row;
const scope = (model) => (state.live
  ? `the ${model.window} window`
  : classesOf(model).some(([, each]) => each.settled_only) ? "the settled rows" : "all rows");
const firing = ({ alarms }) => alarms.filter((each) => each.cleared == null);
// Misses say nothing about a fall in precision.
const leadsWithMisses = ({ alarm }) => Boolean(alarm) && alarm.kind !== "precision";
const inSegment = ({ segment, value }) => [" in ", named(segment), " = ", named(value)];
const isSameAlarm = (a, b) => a.kind === b.kind && a.segment === b.segment && a.value === b.value;
const levelsOf = (alarm) => (alarm.kind === "precision"
  ? [alarm.reference_precision, alarm.precision]
  : [alarm.reference_recall, alarm.recall]);
const errorsOf = (alarm) => (alarm.kind === "precision"
  ? [alarm.false_positives, alarm.expected_false_positives, "false positives"]
  : [alarm.misses, alarm.expected_misses, "misses"]);
const whatDropped = (alarm) => [
  alarm.kind === "precision" ? "Precision" : "Recall",
  alarm.class && [" for class ", named(alarm.class)],
  alarm.segment && inSegment(alarm),
];

// Why the lack of an alarm is not yet good news.
function doubtAbout(model) {
  if (classesOf(model).some(([, each]) => each.label_warnings.length)) return "Labels missing";
  if (!model.alarm_armed) return "Alarm not armed";
  return model.provisional ? "No alarm, provisional" : null;
}

function verdict(model) {
  const subject = (name) => (name ? ["Recall for class ", named(name)] : "Recall");
  if (model.alarm) {
    const [before, after] = levelsOf(model.alarm);
    const fall = before != null && after != null && ` from ${percent(before)} to about ${percent(after)}`;
    return { tone: "bad", word: "Alarm", text: [whatDropped(model.alarm), " has dropped", fall, "."] };
  }
  if (underFloor(model)) {
    const [name, { recall, recall_floor: { floor } }] = underFloor(model);
    const text = [subject(name), ` is ${percent(recall)} over ${scope(model)}, under the floor of ${percent(floor)}.`];
    return { tone: "bad", word: "Under floor", text };
  }
  const unknown = classesOf(model).find(([, each]) => each.recall == null);
  if (unknown) {
    const [name, { absent }] = unknown;
    const text = [subject(name), ` is not known: ${causeOf(absent.recall)}.`];
    return { tone: "wary", word: "Recall unknown", text };
  }
  const { recall, precision } = model.macro ?? model;
  const also = precision == null ? "" : ` and precision ${percent(precision)}`;
  const doubt = doubtAbout(model);
  return {
    tone: doubt ? "wary" : "good",
    word: doubt ?? "No alarm",
    text: `${model.macro ? "Macro recall" : "Recall"} is ${percent(recall)}${also} over ${scope(model)}.`,
  };
}

const verdictBadge = ({ tone, word }) => (state.problem ? badge("plain", `Last seen: ${word}`) : badge(tone, word));

function modelList(models, chosen) {
  return html("nav.models", { "aria-label": "Models" }, models.map(([name, model]) => {
    const found = verdict(model);
    return choice(name === chosen, () => choose({ model: name, className: null, window: null }),
      verdictBadge(found), html("strong", named(name)), html("span", found.text));
  }));
}

function statusSection({ name, worst, model, className, report }) {
  const found = verdict(inTrouble(worst) ? worst : model);
  return html(`section.card.status.${found.tone}`, { id: "status" },
    html("div", { role: "status" }, verdictBadge(found)),
    html("h2", named(name), ": ", found.text),
    report.ranking_warning && html("p.caution", `Check the scores: ${report.ranking_warning}.`),
    [...new Set(classesOf(model).flatMap(([, each]) => each.label_warnings))].map((each) => html("p.caution", each)),
    unarmedNotes(model),
    report.alarm && html("div.columns",
      evidence(report, className), leadsWithMisses(report) && missesPart(name, className, report)));
}

function unarmedNotes(model) {
  const unarmed = classesOf(model).filter(([, each]) => each.unarmed_reason);
  return [...new Set(unarmed.map(([, each]) => each.unarmed_reason))].map((reason) => {
    const names = unarmed.filter(([name, each]) => name && each.unarmed_reason === reason);
    return note("The alarm is not armed",
      names.map(([name], n) => [n ? ", " : " for ", named(name)]), `: ${reason}.`);
  });
}

function evidence(report, className) {
  const { alarm } = report;
  const blamed = alarm.segments.map(({ segment, value, misses, expected_misses: expected }) =>
    [[named(segment), " = ", named(value)], count(misses), rough(expected)]);
  const others = firing(report).filter((each) => !isSameAlarm(each, alarm));
  const [errors, expected, name] = errorsOf(alarm);
  return html("div", { id: "evidence" },
    html("h3", "Evidence", className && [" for class ", named(className)]),
    html("p.lead", html("strong", `${count(errors)} ${name}`),
      ` where ${rough(expected)} were expected, since around `, dated(alarm.began), "."),
    blamed.length > 0 && table("Extra misses", ["Most extra misses", "Misses", "Expected"], blamed),
    others.length > 0 && table("Other alarms", ["Also firing", "From", "To about"],
      others.map((each) => [whatDropped(each), ...levelsOf(each).map(percent)])),
    note("The alarm fired at ", dated(firedAt(alarm)), ". ", state.live || report.settled_only
      ? "It counts unsettled predictions too, so the numbers below may not show the drop yet."
      : "The totals below include the rows from before the drop."));
}

function missesPart(name, className, report) {
  const { alarm } = report;
  const misses = state.data.misses
    .filter((miss) => miss.model === name && (miss.class ?? null) === className)
    .filter((miss) => !alarm?.segment || miss.segments[alarm.segment] === alarm.value)
    .slice(0, state.missesShown);
  const fields = Object.keys(report.segments);
  const rows = misses.map((miss) => {
    const values = new Map(Object.entries(miss.segments));
    // Without times, row n stands at millisecond n.
    const when = moment(report.settled ? miss.time : Date.parse(miss.time));
    // Rounding could take a miss's score to the threshold.
    const past = (Number(brief(miss.score)) - report.threshold) * (report.positive_scores === "low" ? -1 : 1);
    const score = past >= 0 ? String(miss.score) : brief(miss.score);
    return [html("code", named(miss.id || ABSENT)), score,
      ...fields.map((field) => named(values.get(field) ?? ABSENT)), when];
  });
  return html("div", { id: "misses" }, html("h3", "Latest misses", alarm?.segment && inSegment(alarm)),
    rows.length
      ? table("Latest misses", ["Id", "Score", ...fields.map(named), "Predicted at"], rows)
      : note("None to show."));
}

function pastAlarms({ alarms }) {
  const rows = alarms.filter((each) => each.cleared != null).reverse().map((each) => [
    whatDropped(each), moment(firedAt(each)), moment(each.cleared), ...levelsOf(each).map(percent),
  ]);
  return rows.length > 0 && card("past-alarms", "Earlier alarms",
    table("Earlier alarms", ["What dropped", "Fired", "Cleared", "From", "To"], rows));
}
