// A figure's axes, lines and marks as SVG, for the screen, paper and PNG files alike. It must fit in a slider's frame.
const Plot = (() => {
  const MARGIN = { left: 66, right: 22, top: 8, bottom: 44 };
  const PAD = 0.02;
  const DASHES = { dash: "8 6", dot: "2 3", long: "18 5", mixed: "10 4 2 4" };
  /** Once the colours are used up, they come again in another dash. */
  function lookOf(i) {
    const { series: colours } = DATA.styles;
    return {
      colour: colours[i % colours.length],
      dash: ["solid", "dash", "mixed", "long"][Math.floor(i / colours.length) % 4],
    };
  }
  const lighter = { "#0072B2": "#58a9e8", "#D55E00": "#f08a3c", "#222222": "#e8edf2", "#777777": "#9aa6b2" };
  const LIGHT = { ink: "#1c2733", grid: "#e9edf1", paper: "#ffffff", shade: (colour) => colour };
  const DARK = { ink: "#e8edf2", grid: "#313c48", paper: "#1b232c", shade: (colour) => lighter[colour] ?? colour };
  const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });

  /** From a value to its pixel. What lies far outside, such as 0 on a log axis, stops well beyond the edge. */
  function scale({ range: [low, high], log }, from, to) {
    return (value) => {
      const along = (((log ? Math.log10(value) : value) - low) / (high - low) + PAD) / (1 + 2 * PAD);
      return from + (to - from) * Math.min(Math.max(along, -20), 20);
    };
  }

  /** Where a figure goes in a picture of this size. */
  function frame(figure, { width, height }) {
    const box = { left: MARGIN.left, right: width - MARGIN.right, top: MARGIN.top, bottom: height - MARGIN.bottom };
    return { ...box, x: scale(figure.x, box.left, box.right), y: scale(figure.y, box.bottom, box.top) };
  }

  function ticks({ range: [low, high], log }, most) {
    const multiples = (step) => {
      const [first, last] = [Math.ceil(low / step - 1e-9), Math.floor(high / step + 1e-9)];
      return Array.from({ length: last - first + 1 }, (_, i) => Number(((first + i) * step).toPrecision(6)));
    };
    if (log) return multiples(Math.ceil((high - low + 1) / most)).map((power) => 10 ** power);
    const power = 10 ** Math.floor(Math.log10((high - low) / 6));
    return multiples(power * [1, 2, 5, 10].find((digit) => (high - low) / (digit * power) <= 6));
  }

  function tickText(value, { percent }) {
    if (percent) return Numbers.percent(value);
    return value && Math.abs(value) < 1e-4 ? value.toExponential() : compact.format(value);
  }

  const text = (words, x, y, more = {}) => drawing("text", { x, y, ...more }, words);
  const segment = (x1, y1, x2, y2, stroke, more = {}) => drawing("line", { x1, y1, x2, y2, stroke, ...more });

  function axes(figure, { left, right, top, bottom, x, y }, theme) {
    const across = ticks(figure.x, 5).flatMap((at) => [
      segment(x(at), top, x(at), bottom, theme.grid),
      text(tickText(at, figure.x), x(at), bottom + 15, { class: "x tick" }),
    ]);
    const up = ticks(figure.y, 8).flatMap((at) => [
      segment(left, y(at), right, y(at), theme.grid),
      text(tickText(at, figure.y), left - 3, y(at) + 4, { class: "y tick", "text-anchor": "end" }),
    ]);
    const names = [
      text(figure.x.label, (left + right) / 2, bottom + 36, { "font-size": 13 }),
      text(figure.y.label, -(top + bottom) / 2, 13, { "font-size": 13, transform: "rotate(-90)" }),
    ];
    return drawing("g", { fill: theme.ink, "font-size": 12, "text-anchor": "middle" }, ...across, ...up, ...names);
  }

  /** An undefined point breaks the line. */
  function path(xs, ys, { x, y }) {
    let [d, move] = ["", "M"];
    for (let i = 0; i < xs.length; i++) {
      const [across, up] = [x(xs[i]), y(ys[i])];
      if (!Number.isNaN(across + up)) d += `${move}${across.toFixed(1)} ${up.toFixed(1)}`;
      move = Number.isNaN(across + up) ? "M" : "L";
    }
    return d;
  }

  function band({ band: [xs, low, high], colour, asBars }, place, theme) {
    const kept = [...xs.keys()].filter((i) => !Number.isNaN(low[i] + high[i]));
    if (asBars) {
      const d = kept.map((i) => path([xs[i], xs[i]], [low[i], high[i]], place)).join("");
      return drawing("path", { class: "band", d, stroke: theme.shade(colour), "stroke-width": 7, opacity: 0.3 });
    }
    const back = [...kept].reverse();
    const around = [[...kept, ...back].map((i) => xs[i]), [...kept.map((i) => low[i]), ...back.map((i) => high[i])]];
    return drawing("path", { class: "band", d: path(...around, place), fill: theme.shade(colour), opacity: 0.16 });
  }

  /** A line, or points with any error bars. */
  function series({ x: xs, y: ys, colour, dash, faint, small, bars, weight = 1, ringed }, place, theme) {
    const [stroke, opacity] = [theme.shade(colour), faint ? 0.35 : null];
    if (dash !== "points" && dash !== "dots") {
      const pen = { "stroke-width": (dash === "dot" ? 1.3 : 2.2) * weight, "stroke-dasharray": DASHES[dash] };
      return [drawing("path", { class: "line", d: path(xs, ys, place), fill: "none", stroke, opacity, ...pen })];
    }
    const style = { class: "spot", r: small || xs.length > 1 ? 4 : 6, fill: stroke, stroke: theme.paper, opacity };
    if (ringed) Object.assign(style, { stroke: theme.ink, "stroke-width": 2.5 });
    const arms = bars ? path(bars[0], [ys[0], ys[0]], place) + path([xs[0], xs[0]], bars[1], place) : null;
    const spots = Array.from(xs, (at, i) => ({ cx: place.x(at), cy: place.y(ys[i]) }))
      .filter(({ cx, cy }) => !Number.isNaN(cx + cy))
      .map(({ cx, cy }) => drawing("circle", { cx, cy: Math.min(cy, place.bottom), ...style }));
    return [arms && drawing("path", { d: arms, stroke, "stroke-width": 1.3 }), ...spots];
  }

  /** Cut off at the axes, with room for a point on the edge. */
  function clipped({ left, right, top, bottom }, nodes, room = 0) {
    const [x, y, width, height] = [left - room, top - room, right - left + 2 * room, bottom - top + 2 * room];
    return drawing("svg", { x, y, width, height, viewBox: `${x} ${y} ${width} ${height}` }, ...nodes);
  }

  /** What stays until the figure's key changes. */
  function ground(figure, all, place, theme) {
    const bands = all.filter((each) => each.band).map((each) => band(each, place, theme));
    const lines = all.flatMap((each) => series(each, place, theme));
    return [axes(figure, place, theme), clipped(place, [...bands, ...lines])];
  }

  /** What moves over it. */
  function marks({ points = [], cursor }, place, theme) {
    const at = cursor ? Math.max(place.x(cursor.x), place.left) : NaN;
    const upright = at >= 0 && segment(at, place.top, at, place.bottom, theme.ink, { "stroke-width": 1.5 });
    return clipped(place, [upright, ...points.flatMap((each) => series(each, place, theme))], 7);
  }

  return { LIGHT, DARK, lookOf, text, frame, series, ground, marks };
})();
