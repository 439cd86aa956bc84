// Recall and precision over time, carried on to the present by the estimates.

const DAY = 86_400_000;
const MOST_DOTS = 70;
// However long labels take, the unsettled stretch is at most this wide beside the settled one.
const WIDEST_UNSETTLED = 0.4;

const instant = (when) => (typeof when === "number" ? when : Date.parse(when));

function historySection(report) {
  const step = (report.history?.period ?? report.period_seconds) * (report.settled ? 1000 : 1);
  const periods = (report.history ?? report).periods.map((each) => ({ ...each, at: instant(each.start) + step / 2 }));
  return html("div.columns", { id: "history" },
    historyCard(report, periods, step, "recall", "Recall over time"),
    historyCard(report, periods, step, "precision", "Precision over time"));
}

// `place` gives a time's position on the axis.
function timeAxis(report, periods, step, earliest) {
  const low = periods.length ? periods[0].at - step / 2 : earliest;
  const end = periods.length ? periods.at(-1).at + step / 2 : low;
  const present = state.live ? Math.max(state.data.time, end, low + 1) : end;
  const squeeze = (end > low && Math.min(1, (WIDEST_UNSETTLED * (end - low)) / (present - end))) || 1;
  const place = (time) => Math.max(low, Math.min(time, end)) + squeeze * Math.max(0, Math.min(time, present) - end);
  const high = place(present);
  const spell = (time) => {
    if (!report.settled) return `row ${count(time)}`;
    if (time === high) return "now";
    // Where the clocks change, a day may start an hour off its step.
    const { day, clock } = calendar(step >= DAY ? time + DAY / 2 : time);
    const shortClock = step < 60_000 ? clock : clock.slice(0, 5);
    return step >= DAY ? day : present - low > DAY ? `${day.slice(5)} ${shortClock}` : shortClock;
  };
  const starts = periods.length ? periods.map((each) => each.at - step / 2) : [low];
  const ticks = [0.06, 0.27, 0.48, 0.69, 0.9].map((share) => starts[nearest(starts, low + share * (high - low))])
    .reduce((kept, time) => (time - kept.at(-1) < 0.16 * (high - low) ? kept : [...kept, time]), [])
    .filter((time) => !state.live || high - time > 0.14 * (high - low));
  return { ...axis(low, high, spell, null, state.live ? [...ticks, high] : ticks), place, end, isSqueezed: squeeze < 1 };
}

// Stretches without a gap: a line across one would invent values.
function runs(periods, step) {
  const found = [];
  for (const each of periods) {
    if (each.at - found.at(-1)?.at(-1).at < step * 1.5) found.at(-1).push(each);
    else found.push([each]);
  }
  return found;
}

function historyCard(report, periods, step, key, title) {
  const known = periods.filter((each) => each[key] != null);
  const isBehind = state.live ? state.data.time - Date.parse(report.settled) > step : periods.some((each) => !each.settled);
  const early = isBehind && report.estimates[`early_${key}`];
  if (!known.length && !early) return card(null, title, unavailable(report.absent[key] ?? "no period has enough labels"));
  const bounds = (each) => each[`${key}_bounds`];
  const baseline = report.baseline[key];
  const floor = key === "recall" ? report.recall_floor?.floor : null;
  const x = timeAxis(report, periods, step, early && instant(early.since));
  const falls = report.alarms
    .filter((each) => each.kind === key)
    .map((each) => ({ span: [each.began, each.cleared ?? Infinity].map((at) => x.place(instant(at))), level: each[key], ...each }))
    .filter(({ span: [from, to] }) => to > from);
  const fallen = falls.find((each) => each.cleared == null && each.level != null);
  const lowest = Math.min(baseline ?? 1, floor ?? 1, fallen?.level ?? 1, early ? early.bounds.lower : 1,
    ...known.map((each) => bounds(each)?.lower ?? each[key]));
  const y = shareAxis(null, Math.max(0, Math.floor(lowest * 10 - 0.1) / 10));
  const tip = (each) => `From ${moment(each.start)}: ${percent(each[key])}`
    + (bounds(each) ? ` (${interval(bounds(each))})` : "") + (each.settled ? "" : ", not settled");
  const releases = report.releases.filter((each) => instant(each.time) > x.low);
  const lately = early && [early.since, early.through].map((at) => x.place(instant(at)));
  const chart = plot(title, x, y, ({ line, area, dot, level, upright, box }) => [
    falls.map(({ span }) => [box("alarm", span), span[0] > x.low && upright("fired", span[0])]),
    runs(known.filter(bounds), step).map((run) => {
      const edge = (end) => run.map((each) => [each.at, bounds(each)[end]]);
      const { lower, upper } = bounds(run[0]);
      return run.length > 1
        ? area("band", [...edge("lower"), ...edge("upper").reverse()])
        : upright("whisker", run[0].at, lower, upper);
    }),
    early && [box("early-band", lately, [early.bounds.lower, early.bounds.upper]), line("early", lately.map((at) => [at, early[key]]))],
    fallen && line("fallen", fallen.span.map((at) => [at, fallen.level])),
    x.isSqueezed && upright("zero", x.end),
    releases.map((each) => upright("release", x.place(instant(each.time)))),
    baseline != null && level("reference", baseline),
    floor != null && level("floor", floor),
    runs(known.filter((each) => each.settled), step).map((run) =>
      run.length > 1 && line("series", run.map((each) => [each.at, each[key]]))),
    known.map((each) =>
      dot(each.settled ? "point" : "unsettled", each.at, each[key], !each.settled ? 3.5 : known.length > MOST_DOTS ? 1.5 : 2)),
    known.map((each) => box("hover", [each.at - step / 2, each.at + step / 2], undefined, tip(each))),
  ]);
  const length = report.settled ? duration(step / 1000) : several(step, "row");
  return card(null, title, chart,
    legend(known.some(bounds) && ["band", "95% interval"], baseline != null && ["reference", "Baseline"],
      floor != null && ["floor", "Floor"], falls.length && ["alarm", "A fall"],
      releases.length && ["release", releases.length > 1 ? "A release" : ["New ", releases[0].change, " ", named(releases[0].to)]],
      fallen && ["fallen", `≈ ${percent(fallen.level)} since it began`],
      early && ["early", `Early estimate ${earlyValue(early, key)}${isWide(early) ? "" : ` (${interval(early.bounds)})`}`],
      known.some((each) => !each.settled) && ["unsettled", "Not settled"]),
    note(known.length > 0 && `Each point is ${length}. `,
      x.isSqueezed && `The last ${duration((state.data.time - x.end) / 1000)}, past the upright line, are unsettled and not to scale.`),
    known.length > 0 && chartValues(title, ["From", capital(key), "95% interval"], () =>
      known.map((each) => [moment(each.start), percent(each[key]), each.settled ? interval(bounds(each)) ?? ABSENT : "Not settled"])));
}
