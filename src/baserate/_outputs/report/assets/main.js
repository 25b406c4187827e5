// One state, and everything drawn from it: under a slider, what is on the screen at once, and the rest when it is still.
(() => {
  // Browsers limit how often the address may be rewritten.
  const ADDRESS_MS = 150;
  const STILL_MS = 250;
  // A card that shows no more than its headings can wait.
  const HEADING = 80;
  const drawers = {
    ...Object.fromEntries(Object.keys(Tables.described).map((name) => [name, Tables.draw])),
    ...Object.fromEntries(Object.keys(Figures).map((name) => [name, Charts.draw])),
    methods: (_, shown) => Methods.show(shown),
  };
  // A page has only the cards that its job needs.
  for (const name in drawers) if (!byId(`${name}-card`)) delete drawers[name];
  const stale = new Set();
  let view = null;
  let frame = null;
  let still = null;
  let addressed = null;

  function draw(names, printing = false) {
    for (const name of names) {
      stale.delete(name);
      drawers[name](name, view, printing);
    }
    if (!stale.size) document.body.dataset.charts = "drawn";
  }

  function onScreen(name) {
    const { top, bottom } = byId(`${name}-card`).getBoundingClientRect();
    return bottom > 0 && top < innerHeight - HEADING;
  }

  function drawVisible() {
    frame ??= requestAnimationFrame(() => {
      frame = null;
      draw([...stale].filter(onScreen));
    });
  }

  function redraw(dragged = false) {
    if (!dragged) Charts.remeasure();
    for (const name in drawers) stale.add(name);
    document.body.dataset.charts = "stale";
    drawVisible();
    clearTimeout(still);
    still = setTimeout(() => draw([...stale]), STILL_MS);
  }

  function show(state, dragged = false) {
    view = View.of(state);
    Controls.show(view);
    Summary.show(view);
    redraw(dragged);
    // Only a slider moves fast enough for the rest to be worth putting off.
    if (!dragged) draw([...stale]);
  }

  function remember() {
    try {
      // A saved copy opens at its own view where the address has none.
      history.replaceState(null, "", `#${State.toAddress(view.state) || "start"}`);
    } catch {
      // A mail program's preview may forbid it, and the page works without.
    }
  }

  const fromAddress = () => State.fromAddress(location.hash || document.documentElement.dataset.view || "");

  Controls.listen((changes, dragged) => {
    show({ ...view.state, ...changes }, dragged);
    clearTimeout(addressed);
    addressed = setTimeout(remember, ADDRESS_MS);
  });
  addEventListener("hashchange", () => {
    clearTimeout(addressed);
    show(fromAddress());
  });
  for (const event of ["resize", "afterprint"]) addEventListener(event, () => redraw());
  Charts.dark.addEventListener("change", () => matchMedia("screen").matches && redraw());
  addEventListener("scroll", () => stale.size && drawVisible(), { passive: true });
  addEventListener("beforeprint", () => draw(Object.keys(drawers), true));
  show(fromAddress());
})();
