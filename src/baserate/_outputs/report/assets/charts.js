// The charts in their cards, and as pictures that stand alone.
const Charts = (() => {
  const { LIGHT, DARK, text } = Plot;
  // The paper's width is not known until it is printed, so the stylesheet gives each chart this size there.
  const PRINTED = { width: 320, height: 260 };
  const dark = matchMedia("screen and (prefers-color-scheme: dark)");
  const drawn = {};
  // Measuring forces a layout, which a slider has no time for.
  let sizes = {};
  let onScreen = LIGHT;

  /** Chromium's automatic dark theme matches no media query, but it does darken the colour Canvas. */
  function remeasure() {
    sizes = {};
    onScreen = Number(getComputedStyle(byId("scheme")).color.match(/\d+/)) < 128 ? DARK : LIGHT;
  }

  const remarksOf = (name, { meaning = name, remarks = [] }) =>
    [DATA.chartMeanings[meaning], ...remarks].filter(Boolean);

  function legendOf(series, { points = [], cursor }, theme) {
    const upright = cursor && { name: cursor.name, colour: theme.ink, dash: "upright" };
    return [...series, ...points, upright].filter((each) => each?.name);
  }

  function draw(name, view, printing) {
    const figure = Figures[name](view);
    card(name, figure && { about: figure.about, remarks: remarksOf(name, figure) });
    if (!figure) return;
    const [target, theme] = [byId(`${name}-plot`), printing ? LIGHT : onScreen];
    const size = printing ? PRINTED : (sizes[name] ??= { width: target.clientWidth, height: target.clientHeight });
    const [key, place] = [JSON.stringify([figure.key, size, theme.ink]), Plot.frame(figure, size)];
    // A frame that is hidden or not yet laid out has no room. Getting some is a resize, which draws again.
    if (place.right <= place.left || place.bottom <= place.top) return;
    if (drawn[name]?.key !== key) {
      drawn[name] = { key, series: figure.series };
      fill(`${name}-ground`, Plot.ground(figure, drawn[name].series, place, theme));
    }
    // The legend is part of the page, where long names wrap and cover nothing.
    const item = ({ name: words, colour, dash = "solid", faint, ringed }) => {
      const kinds = [dash, faint && "faint", ringed && "ringed"].filter(Boolean).join(" ");
      const sample = element("i", { class: kinds, style: `color: ${theme.shade(colour)}` });
      return element("li", {}, sample, words);
    };
    fill(`${name}-title`, [figure.title]);
    fill(`${name}-marks`, [Plot.marks(figure, place, theme)]);
    fill(`${name}-legend`, legendOf(drawn[name].series, figure, theme).map(item));
    fill(`${name}-warning`, figure.warning ? [figure.warning] : []);
  }

  /** Long lines are broken at spaces, or anywhere in Japanese. */
  const broken = (words) =>
    words.match(/[^\x00-\u2fff]/) ? words.match(/.{1,62}/gu) : words.match(/\S.{0,120}(?=\s|$)|\S{121}/gu);

  /** A picture with its title, what it shows, its remarks and its legend inside it. */
  function standalone(name, view) {
    const [figure, size, LINE] = [Figures[name](view), { width: 860, height: 500 }, 19];
    const [place, all] = [Plot.frame(figure, size), figure.series];
    const lines = [About.text(figure.about), figure.inPicture, figure.warning, ...remarksOf(name, figure)]
      .filter(Boolean)
      .flatMap(broken);
    const top = 52 + LINE * lines.length;
    let y = top + size.height;
    const legend = legendOf(all, figure, LIGHT).flatMap((each) => {
      const [middle, ends] = [y + LINE - 4, ["points", "dots", "upright"].includes(each.dash) ? [100, 100] : [86, 114]];
      const sample = { ...each, bars: null, x: ends, y: [middle, middle + (each.dash === "upright" ? 6 : 0)] };
      if (each.dash === "upright") sample.y[0] -= 6;
      const words = broken(each.name).map((part) => text(part, 122, (y += LINE)));
      return [...Plot.series(sample, { x: Number, y: Number, bottom: Infinity }, LIGHT), ...words];
    });
    const font = { "font-family": getComputedStyle(document.body).fontFamily, "font-size": 13, fill: LIGHT.ink };
    return drawing(
      "svg",
      { width: 900, height: y + LINE, ...font },
      drawing("rect", { width: "100%", height: "100%", fill: LIGHT.paper }),
      text(figure.title, 24, 32, { "font-size": 18, "font-weight": 600 }),
      ...lines.map((line, i) => text(line, 24, 56 + LINE * i)),
      drawing(
        "g",
        { transform: `translate(20 ${top})` },
        ...Plot.ground(figure, all, place, LIGHT),
        Plot.marks(figure, place, LIGHT),
      ),
      ...legend,
    );
  }

  return { dark, draw, standalone, remeasure };
})();
