// How well the scores separate the classes, and whether they can be read as probabilities.

const HISTOGRAM_BINS = 20;
const DIAGONAL = [[0, 0], [1, 1]];

function curveSections(report, point) {
  // Whatever rules out the area under the curve rules out the shapes too.
  const section = (id, title, draw) =>
    card(id, title, report.roc_auc == null ? unavailable(report.absent.roc_auc) : draw(report, point));
  return html("div.columns.four",
    section("roc", "ROC", rocChart),
    section("precision-recall", "Precision and recall", precisionRecallChart),
    section("scores", "Scores by class", histogram),
    section("calibration", "Calibration", calibrationChart));
}

function mostFlaggedFirst(curve, side) {
  return side === "low" ? curvePoints(curve).reverse() : curvePoints(curve);
}

function rocChart({ curve, positive_scores: side, roc_auc: auc }, point) {
  const known = (each) => each.recall != null && each.specificity != null;
  const place = (each) => [1 - each.specificity, each.recall];
  return [
    plot("ROC curve", shareAxis("False-positive rate"), shareAxis("Recall"), ({ line, dot }) => [
      line("reference", DIAGONAL),
      line("series", [[1, 1], ...mostFlaggedFirst(curve, side).filter(known).map(place), [0, 0]]),
      known(point) && dot("chosen", ...place(point), 5),
    ]),
    note(`AUC ${decimal(auc)}. The dot is ${point.threshold === "served" ? "the decisions as served" : "the slider's threshold"}.`),
  ];
}

function precisionRecallChart({ curve, positive_scores: side, average_precision: average }, point) {
  const known = (each) => each.recall != null && each.precision != null;
  const points = mostFlaggedFirst(curve, side).filter(known);
  // Steps, since precision does not run straight between two thresholds.
  const steps = points.flatMap((each, n) => [[each.recall, each.precision], [points[n + 1]?.recall ?? 0, each.precision]]);
  return [
    plot("Precision-recall curve", shareAxis("Recall"), shareAxis("Precision"), ({ line, dot }) => [
      line("series", steps),
      known(point) && dot("chosen", point.recall, point.precision, 5),
    ]),
    note(`Average precision ${decimal(average)}.`),
  ];
}

function histogram({ curve, positive_scores: side }, point) {
  const [low, high] = [curve.threshold[0], curve.threshold.at(-1)];
  if (low === high) return unavailable("the scores do not differ");
  const even = Array.from({ length: HISTOGRAM_BINS + 1 }, (_, n) => low + ((high - low) * n) / HISTOGRAM_BINS);
  const edges = [...new Set(even.map((score) => nearest(curve.threshold, score)))];
  const shares = (flagged, unflagged) => {
    const [above, below] = side === "low" ? [unflagged, flagged] : [flagged, unflagged];
    const total = above[0] + below[0];
    // The outer bins also take the scores at or beyond the ends.
    const under = [0, ...edges.slice(1, -1).map((n) => below[n]), total];
    return under.slice(1).map((upTo, n) => (upTo - under[n]) / total);
  };
  const [positives, negatives] = [shares(curve.tp, curve.fn), shares(curve.fp, curve.tn)];
  const y = axis(-Math.max(...negatives), Math.max(...positives), (n) => `${brief(Math.abs(n) * 100)}%`, "Share of the class");
  const span = (n) => [curve.threshold[edges[n]], curve.threshold[edges[n + 1]]];
  const tip = (share, n, kind) => `${span(n).join(" to ")}: ${percent(share)} of ${kind}`;
  return [
    plot("Score histograms by class", axis(low, high, brief, "Score"), y, ({ box, upright }) => [
      positives.map((share, n) => box("positives", span(n), [0, share], tip(share, n, "positives"))),
      negatives.map((share, n) => box("negatives", span(n), [-share, 0], tip(share, n, "negatives"))),
      typeof point.threshold === "number" && upright("chosen", point.threshold),
    ]),
    legend(["positives", "Positives"], ["negatives", "Negatives"]),
    chartValues("Scores by class", ["Score", "Positives", "Negatives"], () =>
      positives.map((share, n) => [span(n).join(" to "), percent(share), percent(negatives[n])])),
  ];
}

function calibrationChart({ calibration, brier_score: brier, calibration_error: error }) {
  if (brier == null) return unavailable("the scores are not probabilities from 0 to 1");
  const places = calibration.map((bin) => [bin.mean_score, bin.positive_share]);
  const fullest = Math.max(...calibration.map((bin) => bin.cases));
  return [
    plot("Calibration curve", shareAxis("Mean score"), shareAxis("Share positive"), ({ line, dot }) => [
      line("reference", DIAGONAL),
      line("series", places),
      calibration.map((bin, n) => dot("point", ...places[n], 2 + 4 * Math.sqrt(bin.cases / fullest))),
    ]),
    note(`Brier score ${decimal(brier)}, calibration error ${decimal(error)}.`),
    chartValues("Calibration", ["Mean score", "Positive", "Cases"], () =>
      calibration.map((bin) => [decimal(bin.mean_score), percent(bin.positive_share), count(bin.cases)])),
  ];
}
