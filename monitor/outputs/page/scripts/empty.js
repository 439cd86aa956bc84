// What to do before the first prediction, and then before the first label.

// Well on the flagged side of the threshold, and within the range. An endless range comes as null.
function flaggedScore({ threshold, score_range: range, positive_scores: side }) {
  const [other, end] = side === "low" ? [range[1], range[0]] : range;
  const from = threshold === "served" ? other ?? end ?? 0 : threshold;
  return end == null ? from + (side === "low" ? -1 : 1) : Number(brief(from + 0.86 * (end - from)));
}

function firstSteps({ partitions, settings }, view) {
  const section = (...content) =>
    html("section.card.status", { id: "empty" }, html("h2", view ? "No labels yet" : "No predictions yet"), ...content);
  if (!state.live) return section(html("p", "The input holds no usable prediction."));
  if (partitions) return section(html("p", "Produce predictions and labels to this monitor's Kafka topics."));
  const { classes, positive, renamed, threshold, score_range: range } = settings;
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const curl = (path, event) => html("pre",
    `curl ${quoted(address(path, { fields: renamed ? "default" : null }).href)} -d ${quoted(JSON.stringify(event))}`);
  const score = flaggedScore(settings);
  const unflagged = range[Number(settings.positive_scores === "low")] ?? -score;
  const scores = classes ? { scores: classes.map((_, n) => (n ? unflagged : score)) } : { score };
  const predicted = settings.predicted && !classes && { predicted: positive };
  const decision = threshold === "served" && (classes ? { threshold: score } : { flagged: true });
  return section(
    html("p", view ? "1. A prediction has come, like this one:" : "1. Send a prediction:"),
    curl("v1/predictions", { id: "a1", ...scores, ...predicted, ...decision }),
    html("p", "2. Send its label, under the same id, whenever the truth is known:"),
    curl("v1/labels", { id: "a1", label: classes?.[0] ?? positive }),
    note("If the monitor has a token, add ", html("code", '-H "Authorization: Bearer TOKEN"'), ". This page updates by itself."));
}
