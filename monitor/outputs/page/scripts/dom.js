// Building and updating elements. Strings only ever become text nodes, never markup.

function element(namespace, selector, content) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElementNS(`http://www.w3.org/${namespace}`, tag);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  if (classes.length) node.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value != null) node.setAttribute(name, value);
  }
  // What is left out still takes a place, so that its siblings keep theirs.
  node.append(...content.flat(Infinity).map((child) => child || ""));
  return node;
}

const html = (selector, ...content) => element("1999/xhtml", selector, content);
const svg = (selector, ...content) => element("2000/svg", selector, content);

// Changes only what differs, which keeps focus, a drag, selected text and scrolling.
function patch(shown, fresh) {
  if (shown.nodeName !== fresh.nodeName) return shown.replaceWith(fresh);
  if (shown instanceof Text) {
    if (shown.data !== fresh.data) shown.data = fresh.data;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  if (shown instanceof HTMLInputElement) {
    const value = fresh.getAttribute("value");
    if (shown.value !== value) shown.value = value;
  }
  for (const name of ["onclick", "oninput", "onchange", "onsubmit"]) shown[name] = fresh[name];
  const [before, after] = [[...shown.childNodes], [...fresh.childNodes]];
  after.forEach((child, n) => (before[n] ? patch(before[n], child) : shown.append(child)));
  before.slice(after.length).forEach((child) => child.remove());
}
