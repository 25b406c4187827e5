// Tables as CSV, charts as images, and the page with its view, all made in the browser.
const Downloads = (() => {
  // The page as it arrived, before anything is drawn in it.
  const blank = document.documentElement.cloneNode(true);

  /** Numbers keep every digit. A leading apostrophe stops a spreadsheet from running text as a formula. */
  function field(value) {
    if (value == null || Number.isNaN(value)) return "";
    if (typeof value === "number") return String(value).replace("Infinity", "inf");
    if (typeof value === "object") return value.exact;
    const text = /^\s*[=+\-@]/.test(value.normalize("NFKC")) ? `'${value}` : value;
    return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }

  function save(name, blob) {
    const href = URL.createObjectURL(blob);
    element("a", { href, download: `baserate-${name}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  function csv(name, view) {
    const table = Tables.described[name](view);
    const records = table.records().map((record) => ({ ...record, shown: About.text(table.about) }));
    const keys = [...new Set(records.flatMap(Object.keys))];
    const lines = [keys, ...records.map((record) => keys.map((key) => field(record[key])))];
    // Excel reads UTF-8 only after a byte order mark.
    const text = ["\ufeff", ...lines.map((line) => `${line.join(",")}\r\n`)];
    save(`${table.name ?? name}.csv`, new Blob(text, { type: "text/csv" }));
  }

  async function png(name, view) {
    const picture = new Image();
    const source = new XMLSerializer().serializeToString(Charts.standalone(name, view));
    picture.src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(source)}`;
    await picture.decode();
    const canvas = element("canvas", { width: 2 * picture.width, height: 2 * picture.height });
    canvas.getContext("2d").drawImage(picture, 0, 0, canvas.width, canvas.height);
    canvas.toBlob((blob) => save(`${name}.png`, blob));
  }

  function page({ state }) {
    const copy = blank.cloneNode(true);
    copy.dataset.view = State.toAddress(state);
    save("view.html", new Blob(["<!DOCTYPE html>\n", copy.outerHTML], { type: "text/html" }));
  }

  return { csv, png, page };
})();
