// The pieces that sections are made of.

const MOST_COLUMNS_ON_A_PHONE = 3;
const LONGEST_NARROW_FIGURE = 9;

const named = (text) => html("bdi", text);
const dated = (when) => html("span.unbroken", moment(when));
const note = (...content) => html("p.note", ...content);
const unavailable = (reason) => html("p.unavailable", `Not available: ${causeOf(reason)}.`);
const badge = (tone, text) => html(`span.badge.${tone}`, text);
const card = (id, title, ...content) => html("section.card", { id }, html("h3", title), ...content);

const choice = (chosen, onclick, ...content) =>
  html("button.choice", { type: "button", "aria-pressed": chosen, onclick }, ...content);

const link = (onclick, text, more) => html("button.link", { type: "button", onclick, ...more }, text);
const list = (lines) => html("ul.lines", lines.map((line) => html("li", line)));

const search = (key, label) => html("input.search", {
  type: "search", "aria-label": label, placeholder: label, value: state.searches[key],
  oninput: (event) => (state.searches[key] = event.target.value, draw()),
});

function toggle(key, closed, open, more) {
  const isOpen = state.opened.has(key);
  const flip = () => (state.opened[isOpen ? "delete" : "add"](key), draw());
  return link(flip, isOpen ? open : closed, { "aria-expanded": isOpen, ...more });
}

// The items to show, and a button for the rest if there are more. Paper has no buttons.
function firstFew(key, most, items, allOnPaper = true) {
  const showsAll = state.opened.has(key) || (state.printing && allOnPaper);
  return [showsAll ? items : items.slice(0, most),
    items.length > most && toggle(key, `Show all ${count(items.length)}`, `Show only ${most}`)];
}

// A chart's numbers, for those who have no mouse or cannot see it.
const chartValues = (title, headings, rows) => html("div",
  toggle(title, "Show the values", "Hide the values", { "aria-description": title }),
  state.opened.has(title) && table(title, headings, rows()));

const figure = (title, value, ...remarks) =>
  html(value.length > LONGEST_NARROW_FIGURE ? "div.figure.wide" : "div.figure", html("dt", title), html("dd.value", value),
    remarks.map((remark) => remark && html("dd.note", remark)));

const figures = (...each) => html("dl.figures", ...each);

// On a phone, a wide table `stacks`: each row becomes a block, and each cell repeats its heading.
function table(title, headings, rows, stacks = headings.length > MOST_COLUMNS_ON_A_PHONE) {
  const head = headings.map((heading) => html("th", { scope: "col" }, heading));
  const row = ([first, ...rest]) => html("tr", html("th", { scope: "row" }, first),
    rest.map((cell, n) => html("td", { "data-heading": head[n + 1].textContent }, cell)));
  return html(stacks ? "table.stacks" : "table", { "aria-label": title },
    html("thead", html("tr", head)), html("tbody", rows.map(row)));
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
