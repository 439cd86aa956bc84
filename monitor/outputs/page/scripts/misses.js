// The cases that were missed: to read, search, look up and take away.

const MISSES_SHOWN = 6;
const MOST_SEGMENT_COLUMNS = 2;
const FATES = {
  tp: "a hit",
  fp: "a false positive",
  fn: "a miss",
  tn: "rightly passed",
  waiting: "waiting for its label",
  expired: "never labelled",
  assumed_negative: "unlabelled, and assumed negative",
  traffic_only: "of weight 0, and not counted",
  waiting_for_prediction: "a label that is waiting for its prediction",
  unmatched: "a label that found no prediction",
};

// Beside an alarm, those that it counts. The latest predictions come first.
const isCounted = (miss, alarm) => Date.parse(miss.time) >= instant(alarm.began)
  && (!alarm.segment || miss.segments[alarm.segment] === alarm.value);
const missesOf = ({ name, className, report }) => state.data.misses
  .filter((miss) => miss.model === name && (miss.class ?? null) === className)
  .filter((miss) => !leadsWithMisses(report) || isCounted(miss, report.alarm))
  .sort((a, b) => Date.parse(b.time) - Date.parse(a.time));

// Without times, row n stands at millisecond n.
const predictedAt = (report, miss) => (report.settled ? miss.time : Date.parse(miss.time));
const valuesOf = (miss, fields) => fields.map((field) => (Object.hasOwn(miss.segments, field) ? miss.segments[field] : ""));

const amountColumn = (misses) => (misses.some((miss) => miss.amount != null) ? ["amount"] : []);

function missesPart(view) {
  const { report } = view;
  const [all, wanted] = [missesOf(view), state.searches.misses.trim()];
  const fields = Object.keys(report.segments);
  const found = all.filter((miss) => [miss.id ?? "", ...valuesOf(miss, fields)].some((each) => each.includes(wanted)));
  // On paper, a list of ids is of use only if it was asked for.
  const [shown, more] = firstFew("misses", MISSES_SHOWN, found, false);
  const columns = (cells) => (cells.length > MOST_SEGMENT_COLUMNS ? [cells.join(", ")] : cells).map(named);
  const amounts = amountColumn(all);
  const rows = shown.map((miss) => {
    // Rounding could take a miss's score to the threshold.
    const past = (Number(brief(miss.score)) - report.threshold) * (report.positive_scores === "low" ? -1 : 1);
    return [html("code", named(miss.id || ABSENT)), past >= 0 ? String(miss.score) : brief(miss.score),
      ...amounts.map(() => count(miss.amount)), ...columns(valuesOf(miss, fields)), dated(predictedAt(report, miss))];
  });
  return html("div", { id: "misses" },
    html("form.bar.spread", { onsubmit: (event) => (event.preventDefault(), state.live && lookUp(wanted)) },
      html("h3", "Latest misses", leadsWithMisses(report) && report.alarm.segment && inSegment(report.alarm)),
      html("span.bar", search("misses", "Find an id"), state.live && html("button.choice", "Look up"))),
    html("div", { id: "fate", role: "status" }, state.lookup?.id === wanted && list(state.lookup.lines)),
    rows.length ? table("Latest misses", ["Id", "Score", ...amounts.map(capital), ...columns(fields), "Predicted at"], rows) : note(whyNoMisses(report, all)),
    all.length > 0 && html("div.bar", more,
      link(() => download("misses.csv", missesCsv(report, found, fields)), `Download ${count(found.length)} as CSV`),
      state.live && link(() => (delete state.data.listed.about, poll()), "Load newer"),
      state.live && html("span.note", `As of ${calendar(state.data.listed.time).clock}`)));
}

function whyNoMisses({ confusion }, listed) {
  if (listed.length) return `None of the ${count(listed.length)} listed matches.${state.live ? " Look it up to search every id." : ""}`;
  if (!confusion.fn) return "No miss has been labelled.";
  return state.live ? "There are misses, but none is among the latest that the monitor keeps." : "There are misses, but none was saved in this file.";
}

async function lookUp(id) {
  const told = (event) => [html("code", named(id)), ` is ${FATES[event.fate] ?? event.fate}`,
    event.model != null && [" for ", named(event.model), event.class && [", class ", named(event.class)],
      `, with score ${event.score} at `, dated(event.time)],
    event.label_time && [", labelled at ", dated(event.label_time)], "."];
  const answer = await get("v1/events", { id }).catch((error) => ({ error }));
  const failed = ({ status, message }) => (status ? sentence(message) : whyItFailed({}));
  state.lookup = { id, get lines() { return answer.error ? [failed(answer.error)] : answer.events.map(told); } };
  draw();
}

function missesCsv(report, misses, fields) {
  // A spreadsheet would run text that starts like a formula.
  const cell = (value) => (typeof value === "number"
    ? value
    : `"${(value ?? "").replace(/^(?=[\s]*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`);
  const amounts = amountColumn(misses);
  const rows = misses.map((miss) =>
    [miss.id, miss.score, predictedAt(report, miss), report.settled && miss.label_time,
      ...amounts.map(() => miss.amount), ...valuesOf(miss, fields)]);
  return [["id", "score", report.settled ? "time" : "row", "label_time", ...amounts, ...fields], ...rows]
    .map((row) => `${row.map(cell).join(",")}\r\n`).join("");
}

function download(name, text) {
  // The mark tells Excel that it is UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  html("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
