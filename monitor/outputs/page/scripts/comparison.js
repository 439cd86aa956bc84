// A model against another on the same cases, and its counts in money.

// Two models' own recalls are of different cases, so this is what to judge them by.
function pairedText({ versus, comparison: found }) {
  if (!found) return ["Compared with ", named(versus), ", class by class"];
  if (!found.cases) return ["No comparison with ", named(versus), ": no labelled case was scored by both"];
  if (found.absent) return ["No fair comparison with ", named(versus), `: ${causeOf(found.absent)}`];
  const part = (key) => {
    const { lower, upper } = found[`${key}_difference_bounds`];
    return `${key} ${change(found[`${key}_difference`])}${lower > 0 || upper < 0 ? "" : " (may be chance)"}`;
  };
  return ["Against ", named(versus), ` on the same cases, ${part("recall")} and ${part("precision")}`];
}

function whereOnCurve({ threshold, between }) {
  if (!between) return `at threshold ${threshold}`;
  const end = (each, extreme) => (each == null ? `flagging ${extreme}` : `threshold ${each}`);
  return `interpolated between ${end(between[0], "nothing")} and ${end(between[1], "everything")}`;
}

function comparisonSection({ name, report: { comparison: found } }) {
  const { versus, this_model: own, other_model: other, at_equal_false_positive_rate: equal } = found;
  const row = (title, key) => {
    const bounds = found[`${key}_difference_bounds`];
    const winner = bounds && (bounds.lower > 0 ? name : bounds.upper < 0 ? versus : null);
    return [title, percent(own[key]), percent(other[key]), change(found[`${key}_difference`]),
      bounds ? `${change(bounds.lower)} to ${change(bounds.upper)}` : ABSENT,
      winner ? named(winner) : bounds ? "Too close to tell" : ABSENT];
  };
  return card("comparison", ["Against ", named(versus), `, on the ${several(found.cases, "labelled case")} that both scored`],
    table("Comparison", ["Ratio", named(name), named(versus), "Difference", "95% interval", "Better"],
      [row("Recall", "recall"), row("Precision", "precision")]),
    found.absent && note(sentence(found.absent)),
    figures(
      figure(["Positives that only ", named(name), " catches"], count(found.only_this_catches)),
      figure(["Positives that only ", named(versus), " catches"], count(found.only_other_catches)),
      equal && figure("Recall at an equal false-positive rate", change(equal.recall_difference),
        `${percent(equal.recall)} ${whereOnCurve(equal)}, flagging ${percent(equal.false_positive_rate)} of negatives`)));
}

function amountSection({ amount }) {
  const { tp, fp, fn } = amount.confusion;
  return card("amount", "By amount",
    figures(figure("Recall", percent(amount.recall)), figure("Precision", percent(amount.precision)),
      figure("Caught", rough(tp)), figure("Missed", rough(fn)), figure("Wrongly flagged", rough(fp))),
    amount.absent && note(sentence(amount.absent)),
    amount.cases_without_amount > 0 && note(`This leaves out ${several(amount.cases_without_amount, "labelled case")} with no amount.`));
}
