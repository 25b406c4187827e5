// What Python computed, unpacked.
const DATA = (() => {
  const bytes = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0)).buffer;
  return JSON.parse(document.getElementById("data").textContent, (_, value) => {
    if (value === null || typeof value !== "object") return value;
    if ("$f8" in value) return new Float64Array(bytes(value.$f8));
    if ("$f4" in value) return new Float32Array(bytes(value.$f4));
    if ("$fraction" in value) return Exact.fraction(...value.$fraction.map(BigInt));
    return "$number" in value ? Number(value.$number) : value;
  });
})();
