// Numbers read as they do in the text report (report/numbers.cpp).

function formatValue(value, unit) {
  if (unit === "count") return value.toLocaleString("en-US", { maximumFractionDigits: Math.abs(value) < 100 ? 2 : 0 });
  const names = unit === "bytes" ? ["B", "kB", "MB", "GB", "TB", "PB"] : ["ns", "us", "ms", "s"];
  let step = 0;
  for (; Math.abs(value) >= 999.5 && step + 1 < names.length; step++) value /= 1000;
  const size = Math.abs(value);
  return `${value.toFixed(step === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${names[step]}`;
}

// Time by the second, as a number of cores or threads.
function formatAverage(nanoseconds, noun) {
  const count = nanoseconds / 1e9;
  return `${Math.abs(count) >= 9.95 || count === 0 ? Math.round(count) : Number(count.toPrecision(2))} ${noun}`;
}

// `plural` ends in "s".
function formatCountOf(count, plural) {
  return `${formatValue(Math.round(count), "count")} ${Math.round(count) === 1 ? plural.slice(0, -1) : plural}`;
}

function formatShare(part, whole) {
  return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;
}

function formatGrowth({ before, after }) {
  if (before === 0 && after > 0) return "new";
  if (after === 0 && before > 0) return "gone";
  return (after >= before ? "+" : "") + formatShare(after - before, before);
}

