// Numbers for people to read, as in `_wording/numbers.py`, and the filling of templates.
const Numbers = (() => {
  const notFinite = (x) => (Number.isNaN(x) ? DATA.undefined : x > 0 ? "∞" : "-∞");
  const finite = (format) => (x) => (Number.isFinite(x) ? format(x) : notFinite(x));
  const trimmed = (text) => text.replace(/\.?0*$/, "");
  const scientific = (x) => x.toExponential(1).replace(/e-(\d)$/, "e-0$1");

  function fixed(x, decimals) {
    const digits = Exact.roundedDigits(x, decimals).padStart(decimals + 1, "0");
    const whole = digits.slice(0, digits.length - decimals).replace(/\B(?=(\d{3})+$)/g, ",");
    return (x < 0 ? "-" : "") + whole + (decimals ? "." + digits.slice(-decimals) : "");
  }

  /** The decimals that show `digits` significant digits of a distance from an end of the scale. */
  function decimalsFor(distance, atLeast, digits) {
    if (distance <= 0) return atLeast;
    return Math.max(atLeast, digits - 1 - Number(distance.toExponential(digits - 1).split("e")[1]));
  }

  const number = finite((x) => {
    const size = Math.abs(x);
    if (size >= 10) return fixed(x, size < 1000 ? 1 : 0);
    if (size > 0 && size < 1e-6) return scientific(x);
    return fixed(x, size < 1 ? Math.max(decimalsFor(size, 3, 2), decimalsFor(1 - size, 3, 2)) : 3);
  });

  const percent = finite((x) => {
    const size = Math.abs(x) * 100;
    if (size > 0 && size < 1e-6) return scientific(x * 100).replace(".0e", "e") + "%";
    return trimmed(fixed(x * 100, Math.max(decimalsFor(size, 1, 3), decimalsFor(100 - size, 1, 2)))) + "%";
  });

  const count = finite((x) => {
    if (Math.abs(x) >= 100 || Number.isInteger(x)) return fixed(x, 0);
    return Math.abs(x) < 1e-6 ? scientific(x) : trimmed(fixed(x, decimalsFor(Math.abs(x), 1, 2)));
  });

  function evenDecimals(value, low, high, top, atLeast) {
    const inside = Math.abs(value) > 0 && Math.abs(value) !== top;
    const [judged, digits] = inside ? [[value], 2] : [[low, high], 1];
    const ends = low < 0 || value < 0 ? [top] : [0, top];
    const distances = [high - low, ...judged.flatMap((each) => ends.map((end) => Math.abs(end - Math.abs(each))))];
    const needed = distances.map((x, i) => (Number.isFinite(x) ? decimalsFor(x, atLeast, i ? digits : 1) : atLeast));
    return Math.min(Math.max(...needed), 12);
  }

  /** An estimate and its limits, to the same decimals. */
  function estimate(found, style) {
    const [scale, top, atLeast] = DATA.numberStyles[style];
    const ends = found.map((x) => x * scale);
    const size = Math.abs(ends[0]);
    const decimals = evenDecimals(...ends, top, size >= 10 && size < Infinity ? Math.min(1, atLeast) : atLeast);
    return ends.map(finite((x) => fixed(x, decimals).replace(/^-(?=[0.]+$)/, "")));
  }

  const whole = finite((x) => (x > 0 && x <= 0.5 ? "<1" : fixed(x, 0).replace(/^-0$/, "0")));
  const pvalue = finite((x) => (x < 0.001 ? "<0.001" : fixed(x, 3)));

  return { number, percent, count, estimate, whole, pvalue };
})();

const LISTS = {
  join: (items) => items.join(DATA.text.comma),
  semicolons: (items) => items.join(DATA.text.semicolon),
  and: (items) => (items.length > 1 ? say("and", { others: items.slice(0, -1), last: items.at(-1) }) : items.join("")),
};

function worded(template, values = {}) {
  return template.replace(/\{(\w+)(?::(\w+)(?:\|(\w+))?)?\}/g, (_, name, format, plural) => {
    if (plural) return Numbers.whole(values[name]) === "1" ? format : plural;
    return format ? (LISTS[format] ?? Numbers[format])(values[name]) : name === "unit" ? DATA.unit : values[name];
  });
}

function say(key, values) {
  return worded(DATA.text[key], values);
}

/** Japanese puts no space between sentences. */
const sentences = (parts) =>
  [...new Set(parts.filter(Boolean))].join(document.documentElement.lang === "ja" ? "" : " ");
