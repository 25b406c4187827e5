// Tables as CSV and charts as images, made in the browser.
const Downloads = (() => {
  /** Numbers keep every digit. A leading apostrophe stops a spreadsheet from running text as a formula. */
  function field(value) {
    if (value == null || Number.isNaN(value)) return "";
    if (typeof value === "number") return String(value).replace("Infinity", "inf");
    if (typeof value === "object") return value.exact;
    const text = /^\s*[=+\-@]/.test(value.normalize("NFKC")) ? `'${value}` : value;
    return /[",;\t]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }

  function save(name, blob) {
    const href = URL.createObjectURL(blob);
    element("a", { href, download: `baserate-${name}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  function csv(name, view) {
    const records = Tables.records(name, view);
    const keys = [...new Set(records.flatMap(Object.keys))];
    const lines = [keys, ...records.map((record) => keys.map((key) => field(record[key])))];
    // Excel reads UTF-8 only after a byte order mark.
    save(`${name}.csv`, new Blob(["\ufeff", ...lines.map((line) => `${line.join(",")}\r\n`)], { type: "text/csv" }));
  }

  async function png(name) {
    const encoded = (await Charts.image(name)).split(",")[1];
    const bytes = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
    save(`${name}.png`, new Blob([bytes], { type: "image/png" }));
  }

  return { csv, png };
})();
