// What to do before the first prediction.

function emptySection({ report, settings }) {
  const section = (...content) => html("section.card.status", { id: "empty" }, html("h2", "No predictions yet"), ...content);
  if (!state.live) return section(html("p", "The input holds no usable prediction."));
  if (report.partitions) return section(html("p", "Produce predictions and labels to this monitor's Kafka topics."));
  const { fields, labels } = settings;
  const own = settings.models.default ?? settings;
  const { classes } = own;
  const renamed = ["id", "score", "label", "flagged", "threshold"].some((role) => fields[role] !== role)
    || fields.predicted || Object.keys(settings.label_fields).length;
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const curl = (path, event) => html("pre",
    `curl ${quoted(address(path, { fields: renamed ? "default" : null }).href)} -d ${quoted(JSON.stringify(event))}`);
  const scores = classes ? { scores: classes.map((_, n) => (n ? 0 : 1)) } : { score: 0.93 };
  const predicted = fields.predicted && !classes && { predicted: labels.positive[0] };
  const decision = own.threshold === "served" && (classes ? { threshold: 0.5 } : { flagged: true });
  return section(
    html("p", "Send a prediction:"), curl("v1/predictions", { id: "a1", ...scores, ...predicted, ...decision }),
    html("p", "Then its label, whenever the truth is known:"), curl("v1/labels", { id: "a1", label: (classes ?? labels.positive)[0] }),
    note("If the monitor has a token, add ", html("code", '-H "Authorization: Bearer TOKEN"'), ". This page updates by itself."));
}
