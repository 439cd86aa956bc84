// The report's threshold advice, priced at the costs that the user types.

// Null if a cost is not usable, or if missing labels make the report withhold its advice.
function pricing({ advice }, inputs) {
  const { miss_cost: configured, false_positive_cost: configuredFalse } = advice.settings;
  const miss = configured === "amount" && !inputs.miss_cost ? "amount" : Number(inputs.miss_cost);
  const falsePositive = Number(inputs.false_positive_cost);
  const isConfigured = miss === configured && falsePositive === configuredFalse;
  if (!advice.lowest_cost || !(isConfigured || (miss > 0 && falsePositive > 0))) return null;
  // The served decisions and flagging nothing lie on no curve, so the advice has their cost by amount.
  const advised = [advice.lowest_cost, advice.best_f_score, advice.min_recall];
  const offCurve = (threshold) => (threshold === "served" ? advice.current_cost : advised.find((each) => each?.threshold === threshold)?.cost);
  const of = ({ threshold, fn, fp, missed_amount: missed }) => {
    if (miss !== "amount") return miss * fn + falsePositive * fp;
    return missed == null ? offCurve(threshold) : missed + falsePositive * fp;
  };
  return { of, isConfigured };
}

// The report lists every threshold that can be the cheapest, in the order that settles a tie.
function cheapest(report, price) {
  if (price.isConfigured) return report.advice.lowest_cost;
  return report.cost_candidates.map((each) => pointFor(report, each)).sort((a, b) => price.of(a) - price.of(b))[0];
}

function adviceTable(report, price, tryThreshold) {
  const { advice, absent } = report;
  if (!advice.lowest_cost) return unavailable(absent.recall ?? absent.specificity ?? absent.f1 ?? advice.absent);
  const { beta, min_recall: required, miss_cost: missCost } = advice.settings;
  const costOf = (found) => price?.of(pointFor(report, found.threshold));
  const [now, best] = [{ threshold: report.threshold }, price && cheapest(report, price)];
  const goals = [
    ["Now", now],
    ["Lowest cost", best],
    [`Best F${beta}`, advice.best_f_score],
    ...(required ? [[`Recall's lower bound over ${percent(required)}`, advice.min_recall]] : []),
  ];
  const rows = goals.map(([goal, found]) => {
    if (!found) return [goal, ABSENT, ABSENT, ABSENT, ABSENT];
    const point = pointFor(report, found.threshold);
    const text = thresholdText(point.threshold);
    const button = { type: "button", "aria-label": `Try ${text}: ${goal}`, onclick: () => tryThreshold(point.threshold) };
    return [goal, html("button.link", button, text), percent(point.recall), percent(point.precision), count(costOf(found))];
  });
  return html("div",
    table("Advice", ["Goal", "Threshold", "Recall", "Precision", "Cost"], rows),
    report.threshold === "served" && best && costOf(now) < costOf(best)
      && note("The decisions as served cost less than any one threshold would."),
    best && best.recall === 0 && note("At these costs, it is cheapest to flag nothing."),
    !price && note("Type two costs above 0.", missCost === "amount" && " A miss costs its amount only beside the configured cost of a false positive."),
    required && note(advice.min_recall
      ? "The required recall is judged by its lower 95% bound."
      : "There are too few positives to be sure of the required recall at any threshold."));
}
