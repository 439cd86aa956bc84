// The pieces that sections are made of.

const named = (text) => html("bdi", text);
const dated = (when) => html("span.unbroken", moment(when));
const note = (...content) => html("p.note", ...content);
const unavailable = (reason) => html("p.unavailable", `Not available: ${causeOf(reason)}.`);
const badge = (tone, text) => html(`span.badge.${tone}`, text);
const card = (id, title, ...content) => html("section.card", { id }, html("h3", title), ...content);

const choice = (chosen, onclick, ...content) =>
  html("button.choice", { type: "button", "aria-pressed": chosen, onclick }, ...content);

const figure = (title, value, ...remarks) =>
  html("div.figure", html("dt", title), html("dd.value", value),
    remarks.map((remark) => remark && html("dd.note", remark)));

const figures = (...each) => html("dl.figures", ...each);

function table(title, headings, rows) {
  const row = ([first, ...rest]) =>
    html("tr", html("th", { scope: "row" }, first), rest.map((cell) => html("td", cell)));
  return html("div.scrolls", html("table", { "aria-label": title },
    html("thead", html("tr", headings.map((heading) => html("th", { scope: "col" }, heading)))),
    html("tbody", rows.map(row))));
}

function meter(share) {
  const bar = share != null && svg("rect.amount", { width: `${share * 100}%`, height: "100%" });
  return svg("svg.meter", { "aria-hidden": true }, bar);
}

// Parts of a change, as bars to either side of zero. Noise stays small: full width is 5 points or more.
function causes(parts) {
  const widest = Math.max(0.05, ...parts.map(([, value]) => Math.abs(value)));
  return html("dl.causes", parts.map(([title, value]) => {
    const width = (50 * Math.abs(value)) / widest;
    const bar = { x: `${value < 0 ? 50 - width : 50}%`, width: `${width}%`, height: "100%" };
    return html("div", html("dt", title), html("dd", change(value),
      svg("svg.meter", { "aria-hidden": true },
        svg(`rect.amount.${value < 0 ? "loss" : "gain"}`, bar),
        svg("line.zero", { x1: "50%", x2: "50%", y2: "100%" }))));
  }));
}
