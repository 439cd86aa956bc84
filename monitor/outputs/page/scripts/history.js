// Recall and precision over time.

const DAY = 86_400_000;
const MOST_DOTS = 70;

function historySection(report) {
  if (!report.periods.length) {
    return card("history", "Over time", unavailable(report.settled ? "no period is settled yet" : "the input has no times"));
  }
  const step = report.period_seconds * 1000;
  const periods = report.periods.map((each) => ({ ...each, at: Date.parse(each.start) + step / 2 }));
  return html("div.columns", { id: "history" },
    historyCard(report, periods, step, "recall", "Recall over time"),
    historyCard(report, periods, step, "precision", "Precision over time"));
}

function timeAxis(periods, step) {
  const [first, last] = [periods[0].at, periods.at(-1).at];
  const daily = step === DAY;
  const spell = (time) => {
    const { day, clock } = calendar(time);
    const shortClock = step < 60_000 ? clock : clock.slice(0, 5);
    return daily ? day : last - first > DAY ? `${day.slice(5)} ${shortClock}` : shortClock;
  };
  const starts = periods.map((each) => (daily ? each.at : each.at - step / 2));
  const ticks = [0.1, 0.5, 0.9].map((share) => starts[nearest(starts, first + share * (last - first))]);
  const apart = ticks.filter((time, n) => !n || time - ticks[n - 1] > (last - first) / 4);
  return axis(first - step / 2, last + step / 2, spell, null, apart);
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
  if (!known.length) return card(null, title, unavailable(report.absent[key] ?? "no period has enough labels"));
  const bounds = (each) => each[`${key}_bounds`];
  const baseline = report.baseline[key];
  const floor = key === "recall" ? report.recall_floor?.floor : null;
  const lowest = Math.min(baseline ?? 1, floor ?? 1, ...known.map((each) => bounds(each)?.lower ?? each[key]));
  const x = timeAxis(periods, step);
  const y = shareAxis(null, Math.max(0, Math.floor(lowest * 10 - 0.1) / 10));
  const inside = (time) => Math.min(x.high, Math.max(x.low, time));
  const alarms = report.alarms
    .filter((each) => each.kind === key)
    .map((each) => [Date.parse(each.time), each.cleared ? Date.parse(each.cleared) : Infinity])
    .filter(([fired, cleared]) => fired <= x.high && cleared >= x.low);
  const tip = (each) => `From ${moment(each.start)}: ${percent(each[key])}`
    + (bounds(each) ? ` (${interval(bounds(each))})` : "") + (each.settled ? "" : ", not settled");
  const chart = plot(`${title}. ${tip(known.at(-1))}`, x, y, ({ line, area, dot, level, upright, box }) => [
    alarms.map((span) => [box("alarm", span.map(inside)), span[0] >= x.low && upright("fired", span[0])]),
    runs(known.filter(bounds), step).map((run) => {
      const edge = (end) => run.map((each) => [each.at, bounds(each)[end]]);
      const { lower, upper } = bounds(run[0]);
      return run.length > 1
        ? area("band", [...edge("lower"), ...edge("upper").reverse()])
        : upright("whisker", run[0].at, lower, upper);
    }),
    baseline != null && level("reference", baseline),
    floor != null && level("floor", floor),
    runs(known.filter((each) => each.settled), step).map((run) =>
      run.length > 1 && line("series", run.map((each) => [each.at, each[key]]))),
    known.map((each) =>
      dot(each.settled ? "point" : "unsettled", each.at, each[key], !each.settled ? 3.5 : known.length > MOST_DOTS ? 1 : 2)),
    known.map((each) => box("hover", [each.at - step / 2, each.at + step / 2], undefined, tip(each))),
  ]);
  return card(null, title, chart,
    legend(known.some(bounds) && ["band", "95% interval"], baseline != null && ["reference", "Baseline"],
      floor != null && ["floor", "Floor"], alarms.length && ["alarm", "Alarm firing"],
      known.some((each) => !each.settled) && ["unsettled", "Not settled"]),
    !known.some((each) => each[`${key}_bounds`]) && note("Weighted rows have no intervals."),
    report.alarm?.kind === key && Date.parse(report.alarm.time) > x.high && note("The alarm fired after the last period shown."));
}
