// Each version of a model, against the one before or those that served beside it.

const VERSIONS_SHOWN = 5;

function againstText(version) {
  const parts = ["recall", "precision"].flatMap((key) => {
    const { difference, bounds } = version[`${key}_difference`] ?? {};
    return bounds ? html("div", `${key} ${change(difference)}${bounds.lower > 0 || bounds.upper < 0 ? "" : " (may be chance)"}`) : [];
  });
  return parts.length ? [version.side_by_side ? "Beside " : "After ", named(version.against.join(", ")), parts] : ABSENT;
}

function versionsSection({ versions, releases }) {
  const [shown, more] = firstFew("versions", VERSIONS_SHOWN, [...versions].reverse());
  const bounded = (each, key) => [percent(each[key]), each[key] != null && html("div.note", interval(each[`${key}_bounds`]))];
  const thresholds = releases.filter((each) => each.change === "threshold").reverse().slice(0, VERSIONS_SHOWN);
  return card("versions", "Releases",
    shown.length > 0 && table("Versions", ["Version", "Served", "Predictions", "Flagged", "Recall", "Precision", "Compared"],
      shown.map((each) => [named(each.version), [html("div", dated(each.first)), html("div.note", "to ", dated(each.last))],
        count(each.predictions), percent(each.flagged_share), bounded(each, "recall"), bounded(each, "precision"), againstText(each)])),
    more,
    shown.length > 0 && note("Recall and precision allow for the labels that are still to come, and have 95% bounds."),
    list(thresholds.map((each) => [`The threshold changed to ${each.to} at `, dated(each.time), "."])));
}
