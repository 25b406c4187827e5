// Drawing the figures with plotly: those on the screen in the next frame, and the rest once the controls are still.
const Charts = (() => {
  const INK = "#1c2733";
  // The margins never grow, because the overlay is placed by them.
  const MARGIN = { l: 58, r: 20, t: 8, b: 46, autoexpand: false };
  // The paper's width is not known until it is printed, so the stylesheet gives each chart this size there.
  const PRINTED = { width: 440, height: 330 };
  const PAD = 0.02;
  const STILL_MS = 250;
  const font = { family: getComputedStyle(document.body).fontFamily, size: 12, color: INK };
  // plotly reads some tags in any text.
  const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const padded = ([low, high]) => [low - PAD * (high - low), high + PAD * (high - low)];
  const drawn = {};
  let view = null;
  let frame = null;
  let timer = null;
  let printing = false;

  function bandTrace({ band: [x, low, high], colour }) {
    const kept = [...x.keys()].filter((i) => !Number.isNaN(low[i] + high[i]));
    const back = [...kept].reverse();
    const outline = {
      x: [...kept, ...back].map((i) => x[i]),
      y: [...kept.map((i) => low[i]), ...back.map((i) => high[i])],
    };
    return { ...outline, mode: "none", fill: "toself", fillcolor: `${colour}1f`, hoverinfo: "skip", showlegend: false };
  }

  // Lines are thinned for drawing, so they give no numbers on hover.
  function lineTrace({ name, x, y, colour, dash = "solid", faint, small }) {
    const common = {
      x,
      y,
      name: plain(name ?? ""),
      showlegend: Boolean(name),
      hoverinfo: "skip",
      opacity: faint ? 0.28 : 1,
    };
    if (dash !== "points")
      return { ...common, mode: "lines", line: { color: colour, dash, width: dash === "dot" ? 1.3 : 2.2 } };
    const marker = { color: colour, size: small || x.length > 1 ? 8 : 12, line: { color: "white", width: 1.5 } };
    return { ...common, mode: "markers", marker };
  }

  const traces = (series) => [...series.filter((each) => each.band).map(bandTrace), ...series.map(lineTrace)];

  function layout(figure) {
    const axis = (text) => ({
      title: { text: plain(text), standoff: 8 },
      fixedrange: true,
      zeroline: false,
      gridcolor: "#e9edf1",
    });
    const xaxis = axis(figure.xLabel);
    if (figure.xAxis !== "free") xaxis.range = padded(figure.xRange ?? [0, 1]);
    if (figure.xAxis === "prevalence") xaxis.tickformat = ".0%";
    if (figure.xAxis === "log") {
      const every = Math.ceil(-figure.xRange[0] / 5);
      const tickvals = Array.from({ length: 1 + Math.floor(-figure.xRange[0] / every) }, (_, i) => 10 ** (-i * every));
      Object.assign(xaxis, { type: "log", tickvals, ticktext: tickvals.map(Numbers.percent), tickangle: 0 });
    }
    const yaxis = { ...axis(figure.yLabel), range: padded(figure.yRange ?? [0, 1]) };
    yaxis.exponentformat = yaxis.range[1] < 1 ? "e" : "SI";
    return {
      xaxis,
      yaxis,
      font,
      margin: { ...MARGIN },
      showlegend: false,
      paper_bgcolor: "white",
      plot_bgcolor: "white",
    };
  }

  /** The legend is part of the page, where long names wrap and cover nothing. */
  function legend(name, series, figure) {
    const item = ({ name: text, colour, dash = "solid", faint }) =>
      element("li", {}, element("i", { class: faint ? "faint" : dash, style: `color: ${colour}` }), text);
    const cursor = figure.cursor ? [{ name: figure.cursor.name, colour: INK, dash: "upright" }] : [];
    fill(`${name}-legend`, [...series, ...(figure.points ?? []), ...cursor].filter((each) => each.name).map(item));
    fill(
      `${name}-remarks`,
      figure.remarks.map((text) => element("p", {}, text)),
    );
  }

  /** How far along an axis a value lies, as a CSS length from the plot's edge. Null if it is nowhere on it. */
  function place(value, range, before, after) {
    const [low, high] = padded(range);
    const along = (value - low) / (high - low);
    return Number.isFinite(along) ? `calc(${before}px + ${along} * (100% - ${before + after}px))` : null;
  }

  function overlay(name, { points = [], cursor, xAxis, xRange = [0, 1] }) {
    const left = (x) => place(xAxis === "log" ? Math.log10(x) : x, xRange, MARGIN.l, MARGIN.r);
    const marks = points.map(({ x: [x], y: [y], colour, small }) => {
      const bottom = place(y, [0, 1], MARGIN.b, MARGIN.t);
      const style = `left: ${left(x)}; bottom: ${bottom}; background: ${colour}`;
      return left(x) && bottom && element("i", { class: small ? "spot small" : "spot", style });
    });
    if (cursor && left(cursor.x)) {
      const style = `left: ${left(cursor.x)}; top: ${MARGIN.t}px; bottom: ${MARGIN.b}px`;
      marks.push(element("i", { class: "cursor", style }));
    }
    fill(`${name}-overlay`, marks.filter(Boolean));
  }

  function draw(name) {
    const figure = Figures[name](view);
    byId(`${name}-card`).hidden = !figure;
    if (!figure) return;
    const target = byId(`${name}-plot`);
    const size = printing ? PRINTED : { width: target.clientWidth, height: target.clientHeight };
    const key = JSON.stringify([figure.key, size]);
    if (drawn[name]?.key !== key) {
      drawn[name] = { key, series: figure.series };
      fill(`${name}-title`, [figure.title]);
      Plotly.react(target, traces(drawn[name].series), { ...layout(figure), ...size }, { staticPlot: true });
    }
    legend(name, drawn[name].series, figure);
    overlay(name, figure);
  }

  function onScreen(name) {
    const card = byId(`${name}-card`);
    const { top, bottom } = card.getBoundingClientRect();
    return card.hidden || (bottom > 0 && top < innerHeight);
  }

  function drawAll() {
    clearTimeout(timer);
    Object.keys(Figures).forEach(draw);
    document.body.dataset.charts = "drawn";
  }

  function drawVisible() {
    frame ??= requestAnimationFrame(() => {
      frame = null;
      Object.keys(Figures).filter(onScreen).forEach(draw);
    });
  }

  function show(next = view) {
    view = next;
    if (!window.Plotly) return;
    document.body.dataset.charts = "stale";
    drawVisible();
    clearTimeout(timer);
    timer = setTimeout(drawAll, STILL_MS);
  }

  /** A picture that stands alone, with its title, legend and remarks inside it. */
  function image(name) {
    const figure = Figures[name](view);
    const { cursor } = figure;
    const upright = cursor
      ? [{ name: cursor.name, x: [cursor.x, cursor.x], y: figure.yRange ?? [0, 1], colour: INK, dash: "dot" }]
      : [];
    const standalone = {
      ...layout(figure),
      title: {
        text: plain(figure.title),
        subtitle: { text: figure.remarks.map(plain).join("<br>") },
        x: 0.04,
        y: 0.95,
      },
      margin: { l: 70, r: 20, t: 60 + 18 * figure.remarks.length, b: 56 },
      showlegend: true,
    };
    const options = { format: "png", width: 900, height: 560, scale: 2 };
    return Plotly.toImage(
      { data: traces([...figure.series, ...(figure.points ?? []), ...upright]), layout: standalone },
      options,
    );
  }

  for (const event of ["DOMContentLoaded", "resize"]) addEventListener(event, () => show());
  addEventListener("scroll", () => document.body.dataset.charts === "stale" && drawVisible(), { passive: true });
  for (const event of ["beforeprint", "afterprint"]) {
    addEventListener(event, () => {
      printing = event === "beforeprint";
      printing ? drawAll() : show();
    });
  }

  return { show, image };
})();
