// Where the misses are.

const SEGMENT_VALUES_SHOWN = 12;

function segmentSections(report) {
  const splits = new Map(Object.entries(report.recall_change_parts));
  const alarmed = (field) => new Set(firing(report).filter((each) => each.segment === field).map((each) => each.value));
  return Object.entries(report.segments).map(([field, values]) =>
    segmentSection(field, Object.entries(values), splits.get(field), alarmed(field)));
}

function segmentSection(field, values, split, alarmed) {
  // An alarm comes before the settled recall shows its drop.
  values.sort(([one, a], [other, b]) => alarmed.has(other) - alarmed.has(one) || (a.recall ?? 2) - (b.recall ?? 2));
  const shown = values.slice(0, SEGMENT_VALUES_SHOWN);
  const rows = shown.map(([value, { recall, recall_bounds: bounds, precision, confusion }]) => [
    [named(value), alarmed.has(value) && [" ", badge("bad", "Alarm")]],
    [meter(recall), html("span.share", percent(recall))], interval(bounds) ?? ABSENT,
    count(confusion.fn), count(confusion.tp + confusion.fn), percent(precision),
  ]);
  return html("section.card.segments", html("h3", "By ", named(field), ", worst first"),
    html("div.columns.uneven",
      html("div",
        table(field, ["Value", "Recall", "95% interval", "Misses", "Positives", "Precision"], rows),
        shown.length < values.length && note(`The ${shown.length} worst of ${count(values.length)}. The JSON report has all.`),
        shown.some(([, each]) => each.recall == null || each.precision == null)
          && note(`${ABSENT} means that there is nothing to divide by, or that missing labels would make the ratio up.`)),
      split && html("div", html("h4", "Recall against the baseline"),
        causes([["From the mix of values", split.mix], ["From changes within them", split.within]]))));
}
