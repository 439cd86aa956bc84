// What another threshold would do. Ratios are read from the report's curve, which withholds them
// where missing labels would make them up, and are never worked out from its cells.

function nearest(values, wanted) {
  const distance = (n) => Math.abs(values[n] - wanted);
  return values.reduce((best, _, n) => (distance(n) < distance(best) ? n : best), 0);
}

const pointAt = (curve, n) => Object.fromEntries(Object.entries(curve).map(([key, column]) => [key, column[n]]));
const curvePoints = (curve) => curve.threshold.map((_, n) => pointAt(curve, n));
const pointNear = (curve, threshold) => pointAt(curve, nearest(curve.threshold, threshold));

// The cells of the same rows as the curve's.
const settledCells = (report) => (report.settled_only ?? report).confusion;

// Served decisions lie on no curve, so their point is the report's own.
function pointFor(report, threshold) {
  if (threshold !== "served") return pointNear(report.curve, threshold);
  const { recall, precision, specificity, npv, f1 } = report;
  return { threshold, ...settledCells(report), recall, precision, specificity, npv, f1 };
}

// Served decisions have no one threshold, so the slider starts at the one that flags as many.
function startingThreshold(report) {
  const [{ threshold, curve }, { tp, fp }] = [report, settledCells(report)];
  if (threshold !== "served") return threshold;
  return curve.threshold[nearest(curve.tp.map((hits, n) => hits + curve.fp[n]), tp + fp)];
}

// What the user has moved or typed for a model, over what is configured.
function inputsFor({ key, report }) {
  const { miss_cost: miss, false_positive_cost: falsePositive, prevalence } = report.advice.settings;
  return {
    threshold: report.threshold,
    missCost: String(miss),
    falsePositiveCost: String(falsePositive),
    prevalence: prevalence == null ? "" : brief(prevalence * 100),
    ...state.inputs.get(key),
  };
}

function explorerSection(view) {
  const { report } = view;
  const { curve } = report;
  const inputs = inputsFor(view);
  const point = pointFor(report, inputs.threshold);
  const operating = point.threshold === report.threshold;
  const enter = (changes) => remember(view, changes);
  const field = (label, key, limits) => html("label", label, html("input", {
    type: "number", min: 0, step: "any", ...limits, value: inputs[key],
    oninput: (event) => enter({ [key]: event.target.value }),
  }));
  const price = pricing(report, inputs);
  return [
    html("section.card", { id: "explorer" },
      html("div.bar",
        html("label", { for: "threshold" }, "Threshold"),
        html("output", { id: "chosen", for: "threshold" }, thresholdText(point.threshold)),
        badge("plain", operating ? "Operating" : "What if"),
        html("button.link",
          { type: "button", "aria-disabled": operating, onclick: () => enter({ threshold: report.threshold }) },
          `Back to ${report.threshold}`)),
      html("input", {
        id: "threshold", type: "range", min: 0, max: curve.threshold.length - 1,
        value: curve.threshold.indexOf(operating ? startingThreshold(report) : point.threshold),
        "aria-valuetext": point.threshold,
        oninput: (event) => enter({ threshold: curve.threshold[event.target.value] }),
      }),
      html("div.columns", matrix(point), ratiosAt(report, point, price)),
      report.settled_only
        ? note("Of the settled predictions only.")
        : report.provisional && note(`Provisional: ${report.provisional_reason}.`)),
    html("div.columns.uneven",
      card("advice", "Which threshold to use",
        html("div.fields", field("Cost of a miss", "missCost"), field("Cost of a false positive", "falsePositiveCost")),
        adviceTable(report, price, (threshold) => enter({ threshold }))),
      card("population", "In another population",
        html("div.fields", field("Prevalence, %", "prevalence", { max: 100 })),
        atPrevalence(report, point, inputs.prevalence))),
    curveSections(report, point),
  ];
}

function matrix(point) {
  const cell = (key, title) =>
    html(`div.cell.${key}`, html("span.value", { id: key }, count(point[key])), html("span.note", title));
  return html("div.matrix", table("Confusion matrix", ["Labelled", "Positive", "Negative"], [
    ["Flagged", cell("tp", "Hits (TP)"), cell("fp", "False positives (FP)")],
    ["Not flagged", cell("fn", "Misses (FN)"), cell("tn", "Passed (TN)")],
  ]));
}

function ratiosAt(report, point, price) {
  const titles = { recall: "Recall", precision: "Precision", specificity: "Specificity", npv: "NPV", f1: "F1" };
  const reasons = Object.keys(titles).filter((key) => point[key] == null).map((key) =>
    report.absent[key] ?? "too few labelled predictions lie on one side of this threshold");
  return html("div", { id: "ratios" },
    figures(Object.entries(titles).map(([key, title]) => figure(title, percent(point[key]))),
      figure("Cost", count(price?.of(point)))),
    [...new Set(reasons)].map((reason) => note(`${ABSENT} ${sentence(causeOf(reason))}`)));
}

function atPrevalence(report, { threshold, recall, specificity }, typed) {
  const share = typed / 100;
  if (!(share > 0 && share < 1)) return note("Type a share of positives between 0 and 100 to see PPV and NPV there.");
  if (recall == null || specificity == null) {
    return unavailable(report.absent.recall ?? report.absent.specificity ?? "this threshold has no recall");
  }
  const right = (hits, errors) => percent(hits + errors ? hits / (hits + errors) : null);
  return html("div",
    figures(
      figure("PPV", right(recall * share, (1 - specificity) * (1 - share))),
      figure("NPV", right(specificity * (1 - share), (1 - recall) * share))),
    note(`If recall and specificity ${threshold === "served" ? "as served" : `at threshold ${threshold}`} hold there.`));
}
