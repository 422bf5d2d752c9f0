// Entries' text reaches the page only as text nodes and attribute values, never as markup.

const byId = (id) => document.getElementById(id);

// Leaves out what a condition has switched off, as in `entry.ours && html(…)`.
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const put = (id, ...children) => byId(id).replaceChildren(...present(children));
