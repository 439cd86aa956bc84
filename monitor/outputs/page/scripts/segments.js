// Where the errors are, at the slider's threshold.

const SEGMENT_VALUES_SHOWN = 12;

// A ratio is given only where the report gives it too, both for this value and for this threshold.
function valueAt(own, point, [negatives, positives], step, side) {
  const parted = (cases) => {
    const [low, high] = [cases.slice(0, step + 1), cases.slice(step + 1)].map((part) => part.reduce((a, b) => a + b, 0));
    return side === "low" ? [low, high] : [high, low];
  };
  const [[tp, fn], [fp, tn]] = [parted(positives), parted(negatives)];
  const share = (part, rest, ...known) => (part + rest && !known.includes(null) ? part / (part + rest) : null);
  return {
    confusion: { tp, fp, fn, tn },
    recall: share(tp, fn, own.recall, point.recall),
    false_positive_rate: share(fp, tn, own.false_positive_rate, point.specificity),
    precision: share(tp, fp, own.false_positive_rate, point.precision),
  };
}

function segmentSections({ report, key }) {
  const point = chosenPoint(report);
  const isMoved = point.threshold !== report.threshold;
  const steps = isMoved && state.data.steps?.find((each) => keyOf(...each.key) === key && each.thresholds.includes(point.threshold));
  const splits = new Map(Object.entries(report.recall_change_parts));
  return html("div.stack", Object.entries(report.segments).map(([field, values]) => {
    const alarmed = new Set(firing(report).filter((each) => each.segment === field).map((each) => each.value));
    const between = new Map(Object.entries(steps?.cases?.[field] ?? {}));
    // An alarm comes before the settled recall shows its drop. The order stays put under the slider.
    const ranked = Object.entries(values)
      .sort(([one, a], [other, b]) => alarmed.has(other) - alarmed.has(one) || (a.recall ?? 2) - (b.recall ?? 2))
      .map(([value, own]) => [value, steps
        ? valueAt(own, point, between.get(value) ?? [[], []], steps.thresholds.indexOf(point.threshold), report.positive_scores)
        : own]);
    const at = steps ? point.threshold : report.threshold;
    return html("section.card.segments",
      html("h3", "By ", named(field), at === "served" ? ", as served" : `, at threshold ${at}`),
      segmentTable(field, ranked, alarmed),
      report.settled_only && !steps && note("The counts include unsettled predictions. The ratios are of the settled ones."),
      splits.has(field) && html("div.split", html("h4", "Recall against the baseline, at the operating point"),
        causes([["From the mix of values", splits.get(field).mix], ["From changes within them", splits.get(field).within]])));
  }));
}

function segmentTable(field, values, alarmed) {
  const [shown, more] = firstFew(`segment ${field}`, SEGMENT_VALUES_SHOWN, values);
  const outOf = (part, rest) => `${count(part)} of ${count(part + rest)}`;
  const rows = shown.map(([value, { recall, recall_bounds: bounds, precision, false_positive_rate: rate, confusion: { tp, fp, fn, tn } }]) => [
    [named(value), alarmed.has(value) && [" ", badge("bad", "Alarm")]],
    [meter(recall), html("span.share", percent(recall))], interval(bounds) ?? ABSENT, outOf(fn, tp),
    percent(rate), outOf(fp, tn), percent(precision),
  ]);
  return html("div",
    table(field, ["Value, worst first", "Recall", "95% interval", "Misses", "False-positive rate", "False positives", "Precision"], rows),
    more,
    shown.some(([, each]) => [each.recall, each.precision, each.false_positive_rate].includes(null))
      && note(`${ABSENT} means that there is nothing to divide by, or that missing labels would make the ratio up.`));
}
