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

/** ["63.4%", "(46.9–77.9)"], as in `_text/labels.py`. Without a method there are no limits. */
function estimateParts(measure, { value, low, high, method }, difference = false) {
  if (Number.isNaN(value)) return [DATA.undefined, ""];
  const style = DATA.styleOf[measure];
  const [digits, lower, upper] = Numbers.estimate(method ? [value, low, high] : [value, NaN, NaN], style);
  const shown = style !== "percent" ? digits : difference ? say("points", { points: digits }) : `${digits}%`;
  if (!method) return [shown, ""];
  if (Number.isNaN(low) && Number.isNaN(high)) return [shown, `(${DATA.undefined})`];
  return [shown, `(${difference || low < 0 ? say("range", { low: lower, high: upper }) : `${lower}–${upper}`})`];
}

const valueText = (measure, value) => estimateParts(measure, { value })[0];

const cutOffText = ({ test, table }) =>
  `${test.score ?? DATA.labels[test.cuts ? "score" : "threshold"]} ${table.described}`;
