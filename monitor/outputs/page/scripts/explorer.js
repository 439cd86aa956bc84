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

// Flagging nothing (null) and the served decisions lie on no curve.
function pointFor(report, threshold) {
  if (threshold === null) {
    const { tp, fp, fn, tn } = settledCells(report);
    const known = (key, value) => (report[key] == null ? null : value);
    const ratios = { recall: known("recall", 0), specificity: known("specificity", 1), f1: known("f1", 0), precision: null };
    return { threshold, tp: 0, fp: 0, fn: tp + fn, tn: fp + tn, ...ratios, npv: known("prevalence", 1 - report.prevalence) };
  }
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

const chosenThreshold = ({ threshold } = state.chosen) => (threshold && isFinite(threshold) ? Number(threshold) : null);

// When several models are printed, what was typed belongs to one of them.
const typedFor = (report) => (state.printing && viewOf(state.data).report !== report ? {} : state.chosen);

const chosenPoint = (report, typed = typedFor(report)) =>
  pointFor(report, typed.threshold === "none" ? null : chosenThreshold(typed) ?? report.threshold);

// What the user has moved or typed, over what is configured.
function inputsFor(report) {
  const { miss_cost: miss, false_positive_cost: falsePositive, prevalence } = report.advice.settings;
  const configured = {
    threshold: report.threshold, miss_cost: miss, false_positive_cost: falsePositive,
    prevalence: prevalence && brief(prevalence * 100),
  };
  return Object.fromEntries(INPUTS.map((key) => {
    const value = String(typedFor(report)[key] ?? configured[key] ?? "");
    return [key, isFinite(value) ? value : ""];
  }));
}

const numberField = (view, label, key, more) => html("label.field", label, html("input", {
  type: "number", step: "any", ...more, value: inputsFor(view.report)[key],
  oninput: (event) => enter(view, { [key]: event.target.value }),
}));

function explorerSection(view) {
  const { report } = view;
  const { curve } = report;
  const point = chosenPoint(report);
  const operating = point.threshold === report.threshold;
  const start = operating ? startingThreshold(report) : point.threshold ?? mostFlaggedFirst(curve, report.positive_scores).at(-1).threshold;
  const slide = (done) => (event) => enter(view, { threshold: String(curve.threshold[event.target.value]) }, done);
  const typed = chosenThreshold(typedFor(report));
  return html("section.card", { id: "explorer" },
    html("div.bar",
      html("label", { for: "threshold" }, "Threshold"),
      html("output", { id: "chosen", for: "threshold" }, thresholdText(point.threshold)),
      badge("plain", operating ? "Operating" : "What if"),
      html("span.bar.last",
        link(() => enter(view, { threshold: null }), `Back to ${report.threshold}`, { "aria-disabled": operating }),
        numberField(view, "Or type one", "threshold"))),
    html("input", {
      id: "threshold", type: "range", min: 0, max: curve.threshold.length - 1, value: curve.threshold.indexOf(start),
      "aria-valuetext": thresholdText(point.threshold), oninput: slide(false), onchange: slide(true),
    }),
    typed != null && typed !== point.threshold && note(`This is the nearest threshold to ${typed} that has exact counts.`),
    html("div.columns", matrix(point), ratiosAt(report, point, pricing(report, inputsFor(report)))),
    report.settled_only
      ? note("Of the settled predictions only.")
      : report.provisional && note(`Provisional: ${report.provisional_reason}.`));
}

function decisionSections(view) {
  const { report } = view;
  const inputs = inputsFor(report);
  const placeholder = report.advice.settings.miss_cost === "amount" ? "its amount" : null;
  return html("div.columns.uneven",
    card("advice", "Which threshold to use",
      html("div.fields", numberField(view, "Cost of a miss", "miss_cost", { min: 0, placeholder }),
        numberField(view, "Cost of a false positive", "false_positive_cost", { min: 0 })),
      adviceTable(report, pricing(report, inputs), (threshold) => enter(view, { threshold: String(threshold ?? "none") }))),
    card("population", "In another population",
      html("div.fields", numberField(view, "Prevalence, %", "prevalence", { min: 0, max: 100 })),
      atPrevalence(report, chosenPoint(report), inputs.prevalence)));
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
  if (!price) reasons.push(`no cost, since ${report.advice.absent ?? "the costs typed below cannot be used"}`);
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
    note(`If recall and specificity ${typeof threshold === "number" ? `at threshold ${threshold}` : threshold ? "as served" : "with nothing flagged"} hold there.`));
}
