// Charts in SVG. Positions are percentages, so a chart fits any width and its text keeps its size.

function roundTicks(low, high, most = 5) {
  const least = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 2.5, 5, 10].map((n) => n * power).find((each) => each >= least * 0.999);
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, n) => (first + n) * step);
}

const axis = (low, high, spell, title, ticks = roundTicks(low, high)) => ({ low, high, spell, title, ticks });
const shareAxis = (title, low = 0, high = 1) => axis(low, high, (n) => `${brief(n * 100)}%`, title);

// `draw` is given the marks below, which take values on the two axes.
function plot(description, x, y, draw) {
  const along = ({ low, high }, value) => (100 * (value - low)) / (high - low);
  const [left, top] = [(n) => along(x, n), (n) => 100 - along(y, n)];
  const [X, Y] = [(n) => `${left(n)}%`, (n) => `${top(n)}%`];
  const shape = (tag) => (look, points) =>
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      svg(`${tag}.${look}`, { points: points.map(([a, b]) => `${left(a)},${top(b)}`).join(" ") }));
  const marks = {
    line: shape("polyline"),
    area: shape("polygon"),
    dot: (look, a, b, r) => svg(`circle.${look}`, { cx: X(a), cy: Y(b), r }),
    level: (look, b) => svg(`line.${look}`, { x2: "100%", y1: Y(b), y2: Y(b) }),
    upright: (look, a, from = y.low, to = y.high) =>
      svg(`line.${look}`, { x1: X(a), x2: X(a), y1: Y(from), y2: Y(to) }),
    box: (look, [a, b], [from, to] = [y.low, y.high], tip) =>
      svg(`rect.${look}`,
        { x: X(a), y: Y(to), width: `${left(b) - left(a)}%`, height: `${top(from) - top(to)}%` },
        tip && svg("title", tip)),
  };
  return html("div.plot",
    y.title && html("div.axis-title", y.title),
    svg("svg", { role: "img", "aria-label": description },
      y.ticks.map((n) => [marks.level("grid", n), svg("text.y", { x: -6, y: Y(n) }, y.spell(n))]),
      // A narrow chart has room for only every other date.
      x.ticks.map((n, at) => svg(x.place && (x.ticks.length - at) % 2 === 0 ? "text.x.minor" : "text.x", { x: X(n), y: "100%", dy: 17 }, x.spell(n))),
      draw(marks)),
    x.title && html("div.axis-title.x", x.title));
}

const legend = (...entries) =>
  html("ul.legend", entries.filter(Boolean).map(([look, text]) => html("li", html(`span.key.${look}`), text)));
