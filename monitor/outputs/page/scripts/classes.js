// A multiclass model: each class against the rest, and what it is taken for.

const MOST_CLASSES_IN_A_MATRIX = 12;
const CONFUSIONS_NAMED = 3;

const rowOf = (model, name) => new Map(Object.entries(Object.hasOwn(model.class_matrix, name) ? model.class_matrix[name] : {}));

// The classes that scored highest for a class's cases, the likeliest first, each with its share.
function confusedWith(model, name) {
  const row = [...rowOf(model, name)];
  const total = row.reduce((sum, [, cases]) => sum + cases, 0);
  return row.filter(([other, cases]) => other !== name && cases).sort(([, a], [, b]) => b - a)
    .map(([other, cases]) => [named(other), ` (${percent(cases / total)})`]);
}

function classesSection(view) {
  const { model, className: chosen } = view;
  const ratios = (each) => [
    ...[each.recall, each.precision, each.f1].map(percent),
    ...[each.roc_auc, each.average_precision].map((value) => (value === undefined ? "" : decimal(value))),
  ];
  const rows = classesOf(model).map(([name, each]) => [
    [choice(name === chosen, () => choose(view, { class: name }), named(name)), " ",
      isCritical(each) && verdictBadge(verdict(each.findings[0]))],
    ...ratios(each), confusedWith(model, name)[0] ?? ABSENT,
  ]);
  const mistaken = confusedWith(model, chosen).slice(0, CONFUSIONS_NAMED);
  return html("div.stack",
    card("classes", "Each class against the rest",
      mistaken.length > 0 && html("p.lead", { id: "confused" }, "Class ", html("strong", named(chosen)),
        chosen === model.worst_class && ", which does worst,", " is most often taken for ",
        mistaken.map((each, n) => [n > 0 && ", ", each]), "."),
      table("Classes", ["Class", "Recall", "Precision", "F1", "ROC AUC", "Average precision", "Most taken for"],
        [...rows, ["Macro average", ...ratios(model.macro), ""], ["Micro average", ...ratios(model.micro), ""]]),
      note("Choose a class for its details, and for why a number is absent. An average is absent if it would leave a class out.")),
    Object.keys(model.class_matrix).length > 0 && classMatrix(view));
}

// With many classes, only the chosen one's row, which is then set upright.
function classMatrix({ model, className }) {
  const names = Object.keys(model.classes);
  const cell = (row, predicted, truth) => html(predicted === truth ? "strong" : "span", count(row.get(predicted) ?? 0));
  if (names.length > MOST_CLASSES_IN_A_MATRIX) {
    const row = rowOf(model, className);
    const [shown, more] = firstFew("class-matrix", MOST_CLASSES_IN_A_MATRIX, [...row].filter(([, n]) => n).sort(([, a], [, b]) => b - a));
    return card("class-matrix", ["Cases of class ", named(className), " by highest score"],
      table("Class matrix", ["Highest score", "Cases"], shown.map(([name]) => [named(name), cell(row, name, className)])), more);
  }
  const rows = names.map((truth) => [named(truth), ...names.map((each) => cell(rowOf(model, truth), each, truth))]);
  return card("class-matrix", "True class by highest score",
    html("div.scrolls", { tabindex: 0, role: "group", "aria-label": "Class matrix" },
      table("Class matrix", ["True class", ...names.map(named)], rows, false)));
}
