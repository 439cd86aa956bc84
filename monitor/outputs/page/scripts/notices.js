// What the numbers leave out, and where they came from.

const RECENT = 86_400_000;

function notices(data, view) {
  const { partitions, undelivered, rejected, rejections, origin, sample } = data;
  const numbers = Object.keys(partitions ?? {});
  const rebuilding = numbers.filter((n) => !partitions[n]);
  const latest = rejections?.[0];
  const caution = (id, ...content) => html("p.caution", { id }, ...content);
  const isMissing = state.chosen.model != null && view && !data.models.some(({ name }) => name === state.chosen.model);
  return [
    partitions && caution("partitions",
      `This replica shows only its own Kafka partitions (${numbers.join(", ") || "none yet"}), not the whole topic.`,
      rebuilding.length > 0 && ` Still being rebuilt, and left out: ${rebuilding.join(", ")}.`),
    sample < 1 && caution("sample", html("code", "sample"), ` is on, so every count is of about ${brief(100 * sample)}% of the ids.`),
    isMissing && view.name !== state.chosen.model && caution("no-model", "No model here is named ", named(state.chosen.model), "."),
    undelivered > 0 && caution("undelivered", `Notifications not yet delivered: ${count(undelivered)}. The log says if a receiver is failing.`),
    latest && data.time - Date.parse(latest.time) < RECENT && caution("rejected",
      `${capital(several(latest.rows, latest.kind))} rejected at `, dated(latest.time), ": ", named(latest.reason), "."),
    !state.live && rejected > 0 && caution("rejected", `These numbers leave out ${several(rejected, "rejected row")}.`,
      origin?.problems.length > 0 && [" The first: ", named(origin.problems[0]), "."]),
    origin?.unmatched_labels > 0 && caution("unmatched",
      `These numbers leave out ${several(origin.unmatched_labels, "label")} whose id matches no prediction.`),
    origin?.contradictory_labels > 0 && caution("contradictory",
      `Labels that contradict another for their id, with no time to say which is right: ${count(origin.contradictory_labels)}.`),
  ];
}

function originSection({ origin, rejected, rejections }) {
  if (origin) {
    const { inputs, made, repeated_predictions: repeated, problems } = origin;
    const lines = Object.entries(inputs).map(([name, roles]) => [html("code", named(name)), roles && [": ", named(roles)]]);
    return card("origin", "About this report", list(lines),
      note("Made ", dated(made), ".", repeated > 0 && ` ${several(repeated, "repeated prediction")} counted once.`),
      problems.length > 0 && html("h4", `Rejected rows: ${count(problems.length)} of ${count(rejected)}`),
      problems.length > 0 && list(problems.map(named)));
  }
  return state.live && rejected > 0 && card("rejections", "Rejected rows",
    list(rejections.map(({ time, kind, rows, reason }) => [dated(time), `, ${several(rows, kind)}: `, named(reason)])),
    note(`${count(rejected)} in all, which are in none of the numbers. The latest reasons are kept until a restart, or until any id is erased, since they may quote it.`));
}
