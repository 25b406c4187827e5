// Building the page's parts. Text only ever becomes text nodes, so names from the data cannot become markup.
const byId = (id) => document.getElementById(id);

const element = (tag, ...parts) => furnished(document.createElement(tag), ...parts);
const drawing = (tag, ...parts) => furnished(document.createElementNS("http://www.w3.org/2000/svg", tag), ...parts);

function furnished(made, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) if (value != null) made.setAttribute(name, value);
  made.append(...children.filter((child) => child != null && child !== false));
  return made;
}

/** Give an element these children, touching only what differs: that spares the layout, and keeps a selection. */
function patch(target, nodes) {
  if (nodes.length !== target.childNodes.length) return target.replaceChildren(...nodes);
  [...target.childNodes].forEach((old, i) => {
    const node = nodes[i];
    if (old.isEqualNode(node)) return;
    const alike = node instanceof Element && old.cloneNode().isEqualNode(node.cloneNode());
    if (alike) patch(old, [...node.childNodes]);
    else old.replaceWith(node);
  });
}

const fill = (id, children) =>
  patch(
    byId(id),
    children.map((child) => (typeof child === "string" ? document.createTextNode(child) : child)),
  );

const named = (name, text) => (name == null ? text : say("named", { name, text }));

/** ["63.4%", "(46.9–77.9)"], as in `_wording/labels.py`. Without a method there are no limits. */
function styledParts(style, { value, low, high, method }, difference = false) {
  if (Number.isNaN(value) && !(method && low <= high)) return [DATA.undefined, ""];
  const [digits, lower, upper] = Numbers.estimate(method ? [value, low, high] : [value, NaN, NaN], style);
  const shown =
    style !== "percent" || Number.isNaN(value) ? digits : difference ? say("points", { points: digits }) : `${digits}%`;
  if (!method) return [shown, ""];
  if (Number.isNaN(low) && Number.isNaN(high)) return [shown, `(${DATA.undefined})`];
  return [shown, `(${difference || low < 0 ? say("range", { low: lower, high: upper }) : `${lower}–${upper}`})`];
}

const estimateParts = (measure, ...rest) => styledParts(DATA.styleOf[measure], ...rest);
const hasLimits = (found) => Boolean(found?.method) && !Number.isNaN(found.low);
const isPrediction = ({ method }) => method.endsWith("_prediction");
const sameThreshold = (a, b) => a === b || Number(a) === Number(b);
const valueText = (measure, value) => estimateParts(measure, { value })[0];

const estimateText = (measure, found) => estimateParts(measure, found).join(" ").trim();
const paragraphs = (texts) => texts.filter(Boolean).map((text) => element("p", {}, text));

/** Such as "radius ≥ 15.05". A plain result of yes has only its name. */
const cutOffText = ({ test, table }) =>
  `${test.score ?? DATA.labels[test.sizes ? "score" : "threshold"]} ${table.described ?? ""}`.trim();

/** What a card shows, as a list of phrases. */
const About = {
  prevalence({ setting, p }) {
    const key = { sample: "atSample", given: "atGiven", measured: "atMeasured" }[setting.source];
    return say(DATA.ofClasses ? "atGiven" : key, { p });
  },
  group({ group }) {
    if (DATA.ofClasses) return say("againstRest", { name: group.label });
    return DATA.groups.length > 1 ? group.label : null;
  },
  /** The score and its cut-off, or else the rates that stand for the test. */
  test(view, withRule = false) {
    const { test, table } = view;
    if (table.described)
      return withRule ? say("cutOff", { cut_off: cutOffText(view), rule: table.rule }) : cutOffText(view);
    const [se, sp] = ["sensitivity", "specificity"].map((name) => view.estimate(name).value);
    return test.name || (test.score ?? say("rates", { se, sp }));
  },
  scores: (view) => (view.scores.length > 1 ? LISTS.join(view.scores.map(cutOffText)) : About.test(view)),
  of: (view, place = About.prevalence(view), test = About.test(view)) => [test, About.group(view), place],
  text: (parts) => parts.filter(Boolean).join(" · "),
};

/** Buttons that each change the state. They are rebuilt only when they differ, so that one keeps the keyboard's focus. */
function buttons(id, items) {
  const key = JSON.stringify(items.map(([text, set]) => [text, set]));
  if (byId(id).dataset.key === key) return;
  byId(id).dataset.key = key;
  fill(
    id,
    items.map(([text, set]) => element("button", { type: "button", "data-set": JSON.stringify(set) }, text)),
  );
}

/** Show or hide a card, and say what it shows. */
function card(name, described) {
  byId(`${name}-card`).hidden = !described;
  if (!described) return;
  fill(`${name}-about`, [About.text(described.about)]);
  fill(`${name}-remarks`, paragraphs(described.remarks ?? []));
  buttons(`${name}-ways`, described.ways ?? []);
  byId(`${name}-card`).classList.toggle("withheld", Boolean(described.isWithheld));
}
