// The report's threshold advice, priced at the costs that the user types.

// Null if a cost is not usable, or if missing labels make the report withhold its advice.
function pricing({ advice }, inputs) {
  const [miss, falsePositive] = [Number(inputs.missCost), Number(inputs.falsePositiveCost)];
  if (!advice.lowest_cost || !(miss > 0 && falsePositive > 0)) return null;
  return {
    of: ({ fn, fp }) => miss * fn + falsePositive * fp,
    configured: miss === advice.settings.miss_cost && falsePositive === advice.settings.false_positive_cost,
  };
}

// Of equally cheap thresholds, the one that asks for the least change.
function cheapest(report, price) {
  const [{ curve }, threshold] = [report, startingThreshold(report)];
  const move = (point) => Math.abs(point.threshold - threshold);
  return curvePoints(curve).sort((a, b) => price.of(a) - price.of(b) || move(a) - move(b))[0];
}

function adviceTable(report, price, tryThreshold) {
  const { advice, absent } = report;
  if (!advice.lowest_cost) return unavailable(absent.recall ?? absent.specificity ?? absent.f1 ?? advice.absent);
  const { beta, min_recall: required } = advice.settings;
  const goals = [
    ["Now", report],
    ["Lowest cost", price && (price.configured ? advice.lowest_cost : cheapest(report, price))],
    [`Best F${beta}`, advice.best_f_score],
    ...(required ? [[`Recall's lower bound over ${percent(required)}`, advice.min_recall]] : []),
  ];
  const rows = goals.map(([goal, found]) => {
    if (!found) return [goal, ABSENT, ABSENT, ABSENT, ABSENT];
    const point = pointFor(report, found.threshold);
    const button = { type: "button", "aria-label": `Try ${point.threshold}: ${goal}`, onclick: () => tryThreshold(point.threshold) };
    return [goal, html("button.link", button, thresholdText(point.threshold)),
      percent(point.recall), percent(point.precision), count(price?.of(point))];
  });
  return html("div",
    table("Advice", ["Goal", "Threshold", "Recall", "Precision", "Cost"], rows),
    report.threshold === "served" && price && price.of(settledCells(report)) < price.of(cheapest(report, price))
      && note("The decisions as served cost less than any one threshold would."),
    !price && note("Type two costs above 0."),
    price && !price.configured && note("The lowest cost among the slider's steps. Configured costs are searched more finely."),
    required && note(advice.min_recall
      ? "The required recall is judged by its lower 95% bound."
      : "There are too few positives to be sure of the required recall at any threshold."));
}
