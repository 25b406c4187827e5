// Building the page's parts. Text only ever becomes text nodes, so names from the data cannot become markup.
const byId = (id) => document.getElementById(id);

function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value != null) made.setAttribute(name, value);
  made.append(...children.filter((child) => child != null && child !== false));
  return made;
}

/** Replace an element's children, unless nothing changed: that spares the layout, and keeps a selection. */
function fill(id, children) {
  const target = byId(id);
  const nodes = children.map((child) => (typeof child === "string" ? document.createTextNode(child) : child));
  const same = nodes.length === target.childNodes.length && nodes.every((n, i) => n.isEqualNode(target.childNodes[i]));
  if (!same) target.replaceChildren(...nodes);
}

const named = (name, text) => (name == null ? text : say("named", { name, text }));

function rangeText({ low, high, method }, format = Numbers.number) {
  if (!method) return "";
  return Number.isNaN(low) && Number.isNaN(high)
    ? DATA.undefined
    : say("range", { low: format(low), high: format(high) });
}

const cutOffText = ({ test, table }) =>
  `${test.score ?? DATA.labels[test.cuts ? "score" : "threshold"]} ${table.described}`;
