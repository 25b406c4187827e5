// Drawing the figures with plotly: those on the screen in the next frame, and the rest once the controls are still.
const Charts = (() => {
  const INK = "#1c2733";
  const MARGIN = { l: 58, r: 20, t: 8, b: 46 };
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

  function bandTrace({ band: [x, low, high], colour }) {
    const kept = [...x.keys()].filter((i) => !Number.isNaN(low[i] + high[i]));
    const back = [...kept].reverse();
    const outline = { x: [...kept, ...back].map((i) => x[i]), y: [...kept.map((i) => low[i]), ...back.map((i) => high[i])] };
    return { ...outline, mode: "none", fill: "toself", fillcolor: `${colour}1f`, hoverinfo: "skip", showlegend: false };
  }

  // Lines are thinned for drawing, so they give no numbers on hover.
  function lineTrace({ name, x, y, colour, dash = "solid", faint, small }) {
    const common = { x, y, name: plain(name ?? ""), showlegend: Boolean(name), hoverinfo: "skip", opacity: faint ? 0.28 : 1 };
    if (dash !== "points") return { ...common, mode: "lines", line: { color: colour, dash, width: dash === "dot" ? 1.3 : 2.2 } };
    const marker = { color: colour, size: small || x.length > 1 ? 8 : 12, line: { color: "white", width: 1.5 } };
    return { ...common, mode: "markers", marker };
  }

  const traces = (series) => [...series.filter((each) => each.band).map(bandTrace), ...series.map(lineTrace)];

  function layout(figure) {
    const axis = (text) => ({ title: { text: plain(text), standoff: 8 }, fixedrange: true, zeroline: false, gridcolor: "#e9edf1" });
    const xaxis = axis(figure.xLabel);
    if (figure.xAxis !== "free") xaxis.range = padded(figure.xRange ?? [0, 1]);
    if (figure.xAxis === "prevalence") xaxis.tickformat = ".0%";
    if (figure.xAxis === "log") {
      const every = Math.ceil(-figure.xRange[0] / 5);
      const tickvals = Array.from({ length: 1 + Math.floor(-figure.xRange[0] / every) }, (_, i) => 10 ** (-i * every));
      Object.assign(xaxis, { type: "log", tickvals, ticktext: tickvals.map(Numbers.percent), tickangle: 0 });
    }
    const yaxis = { ...axis(figure.yLabel), range: padded(figure.yRange ?? [0, 1]), exponentformat: "SI" };
    return { xaxis, yaxis, font, margin: { ...MARGIN }, showlegend: false, paper_bgcolor: "white", plot_bgcolor: "white" };
  }

  /** The legend is part of the page, where long names wrap and cover nothing. */
  function legend(name, series, figure) {
    const item = ({ name: text, colour, dash = "solid", faint }) =>
      element("li", {}, element("i", { class: faint ? "faint" : dash, style: `color: ${colour}` }), text);
    const cursor = figure.cursor ? [{ name: figure.cursor.name, colour: INK, dash: "upright" }] : [];
    fill(`${name}-legend`, [...series.filter((each) => each.name), ...cursor].map(item));
    fill(`${name}-remarks`, figure.remarks.map((text) => element("p", {}, text)));
  }

  function placeCursor(name, figure) {
    const cursor = byId(`${name}-cursor`);
    const [low, high] = padded(figure.xRange);
    const along = ((figure.xAxis === "log" ? Math.log10(figure.cursor.x) : figure.cursor.x) - low) / (high - low);
    cursor.hidden = !Number.isFinite(along);
    cursor.style.left = `calc(${MARGIN.l}px + ${along} * (100% - ${MARGIN.l + MARGIN.r}px))`;
  }

  function draw(name) {
    const figure = Figures[name](view);
    byId(`${name}-card`).hidden = !figure;
    if (!figure) return;
    const target = byId(`${name}-plot`);
    const size = { width: target.clientWidth, height: target.clientHeight };
    const key = JSON.stringify([figure.key, size]);
    if (drawn[name]?.key !== key) {
      drawn[name] = { key, series: figure.series };
      fill(`${name}-title`, [figure.title]);
      Plotly.react(target, traces(drawn[name].series), { ...layout(figure), ...size }, { staticPlot: true });
      // With a view box the picture scales to the paper, whose width is not known until it is printed.
      for (const svg of target.querySelectorAll(".main-svg")) svg.setAttribute("viewBox", `0 0 ${size.width} ${size.height}`);
    }
    legend(name, drawn[name].series, figure);
    if (figure.cursor) placeCursor(name, figure);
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
    document.body.dataset.charts = "stale";
    drawVisible();
    clearTimeout(timer);
    timer = setTimeout(drawAll, STILL_MS);
  }

  /** A picture that stands alone, with its title, legend and remarks inside it. */
  function image(name) {
    const figure = Figures[name](view);
    const { cursor } = figure;
    const upright = cursor ? [{ name: cursor.name, x: [cursor.x, cursor.x], y: figure.yRange ?? [0, 1], colour: INK, dash: "dot" }] : [];
    const standalone = {
      ...layout(figure),
      title: { text: plain(figure.title), subtitle: { text: figure.remarks.map(plain).join("<br>") }, x: 0.04, y: 0.95 },
      margin: { l: 70, r: 20, t: 60 + 18 * figure.remarks.length, b: 56 },
      showlegend: true,
    };
    const options = { format: "png", width: 900, height: 560, scale: 2 };
    return Plotly.toImage({ data: traces([...figure.series, ...upright]), layout: standalone }, options);
  }

  addEventListener("resize", () => show());
  addEventListener("scroll", () => document.body.dataset.charts === "stale" && drawVisible(), { passive: true });
  addEventListener("beforeprint", drawAll);

  return { show, image };
})();
