// One state, and everything drawn from it.
(() => {
  // Browsers limit how often the address may be rewritten.
  const ADDRESS_MS = 150;
  let state = null;
  let timer = null;

  function show(next) {
    state = next;
    const view = View.of(state);
    for (const part of [Controls, Summary, Tables, Charts]) part.show(view);
  }

  function remember() {
    try {
      history.replaceState(null, "", `#${View.toAddress(state)}`);
    } catch {
      // A mail program's preview may forbid it, and the page works without.
    }
  }

  Controls.listen((changes) => {
    show({ ...state, ...changes });
    clearTimeout(timer);
    timer = setTimeout(remember, ADDRESS_MS);
  });
  addEventListener("hashchange", () => {
    clearTimeout(timer);
    show(View.fromAddress(location.hash));
  });
  show(View.fromAddress(location.hash));
})();
