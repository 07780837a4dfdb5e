// Ties the controls, the tables and the graph to one state.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const recording = new Recording(data);
const GROUPINGS = ["endpoint", "type", "method"];
const NO_FILTERS = { endpoint: undefined, type: undefined, method: undefined, thread: undefined };
const state = { ...NO_FILTERS, inverted: false, ownCodeOnly: false, stacks: data.stacks };
// Going back to a view costs nothing: the last few are kept.
const samplesOf = remembering(2, ({ ownCodeOnly, stacks }) => recording.samples(ownCodeOnly, stacks));
const rowsFor = remembering(12, (view, grouping, filters) => recording.rows(samplesWith(view, filters), grouping));
const treeFor = remembering(4, (view, inverted, filters) => TreeNode.root(recording.frames, samplesWith(view, filters), inverted));
const samples = samplesOf({ ownCodeOnly: false, stacks: data.stacks });
const total = sumOf(samples);
const rowsOf = {};
let nextMatches;

const amount = (value) => formatValue(value, data.unit) + (data.perSecond ? "/s" : "");
const hasCounts = data.countHeading !== "" && total.count > 0 && !data.isDiff;

function remembering(count, compute) {
  const results = new Map();
  return (...parameters) => {
    const key = JSON.stringify(parameters);
    const result = results.get(key) ?? compute(...parameters);
    results.delete(key);
    results.set(key, result);
    if (results.size > count) results.delete(results.keys().next().value);
    return result;
  };
}

function columnsOf(grouping) {
  const column = (heading, key, format, more) => ({ heading, key, text: (row) => format(key(row), row), ...more });
  const share = (value) => formatShare(value, total.value);
  const margin = data.isEstimate && column("95% CI", (row) => row.margin, (value) => `±${amount(value)}`,
    { className: "quiet", isMinor: !data.isDiff, title: "The true value is within this of the estimate, 19 times out of 20" });
  const [inclusiveHeading, inclusiveTitle] = data.isSnapshot
    ? ["retained", "What the holder points at, together with all that only those objects keep alive"]
    : ["w/callees", "The method's share together with all that it calls"];
  const columns = data.isDiff
    ? [
      column("before", (row) => row.before, amount),
      column("after", (row) => row.after, amount),
      column("change", (row) => row.after - row.before, (value) => (value > 0 ? "+" : "") + amount(value)),
      margin,
      column("percent", (row) => row.after / row.before, (_, row) => formatGrowth(row)),
    ]
    : [
      column(data.valueHeading, (row) => row.value, amount),
      margin,
      column("share", (row) => row.value, share, { className: "share" }),
      grouping === "method" && column(inclusiveHeading, (row) => row.inclusive, share,
        { className: "quiet", title: inclusiveTitle }),
      hasCounts && column(data.countHeading, (row) => Math.round(row.count), (count) => formatValue(count, "count"),
        { isMinor: true }),
    ];
  return columns.filter(Boolean);
}

function figuresOf(sum) {
  if (data.isDiff) return `${amount(sum.before)} before, ${amount(sum.after)} after, ${formatGrowth(sum)}`;
  const isExact = sum.margin === 0 || (data.isTotalCounted && sum.value === total.value);
  const parts = [amount(sum.value) + (!isExact ? ` ±${amount(sum.margin)}` : ""), formatShare(sum.value, total.value)];
  if (hasCounts) parts.push(`${formatValue(Math.round(sum.count), "count")} ${data.countHeading}`);
  for (const heap of ["large", "pinned"]) if (sum[heap] > 0) parts.push(`${amount(sum[heap])} on the ${heap} object heap`);
  return parts.join(" · ");
}

function paint({ frame, sum }) {
  if (!data.isDiff) return [frame.kind, 1];
  const change = sum.after - sum.before;
  // The square root makes a change of a tenth easy to see.
  return [change > 0 ? "grew" : "shrank", Math.sqrt(Math.abs(change) / (Math.max(sum.before, sum.after) || 1))];
}

function onPoint(node, event) {
  const { frame, sum } = graph.selected;
  $("detail").textContent = `${frame.name} · ${figuresOf(sum)}`;
  const tooltip = $("tooltip");
  tooltip.hidden = !node;
  if (!node) return;
  const origin = [node.parent && node.frame.kind, node.frame.module].filter(Boolean).join(" · ");
  tooltip.replaceChildren(...[node.frame.name, figuresOf(node.sum), origin].map((text) => make("div", {}, text)));
  const fitsBelow = event.clientY + tooltip.offsetHeight + 20 < innerHeight;
  tooltip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 20))}px`;
  tooltip.style.top = `${fitsBelow ? event.clientY + 16 : event.clientY - tooltip.offsetHeight - 8}px`;
}

const graph = new FlameGraph($("graph"), paint, onPoint);
const tables = {};
for (const grouping of GROUPINGS) {
  const choose = (id) => update({ [grouping]: state[grouping] === id ? undefined : id });
  const sortHeading = data.isDiff ? "change" : data.valueHeading;
  const nameHeading = data.isSnapshot && grouping === "method" ? "holder" : grouping;
  tables[grouping] = new RowTable($(`${grouping}s`), nameHeading, columnsOf(grouping), sortHeading, choose);
  $(`${grouping}s`).parentElement.hidden = samples.every((sample) => sample[grouping] === undefined);
}

function samplesWith(view, filters) {
  const active = Object.entries(filters).filter(([, id]) => id !== undefined);
  return samplesOf(view).filter((sample) => active.every(([filter, id]) => sample[filter] === id));
}

function update(changes) {
  if ("ownCodeOnly" in changes || "stacks" in changes) state.method = undefined;
  const { ownCodeOnly, stacks, inverted, thread, endpoint, type, method } = Object.assign(state, changes);
  const view = { ownCodeOnly, stacks };
  $("physical").setAttribute("aria-pressed", stacks === "physical");
  $("invert").setAttribute("aria-pressed", state.inverted);
  $("fold").setAttribute("aria-pressed", state.ownCodeOnly);
  $("thread").value = state.thread ?? "";
  $("filters").replaceChildren(...GROUPINGS.filter((filter) => state[filter] !== undefined).map((filter) =>
    make("button", { title: "Remove this filter", onclick: () => update({ [filter]: undefined }) },
      `✕ ${recording.frames[state[filter]].name}`)));
  // Each table follows the others' choices: the methods that allocate a type, the types that a method allocates.
  const filters = { thread, endpoint, type, method };
  for (const grouping of GROUPINGS) rowsOf[grouping] = rowsFor(view, grouping, { ...filters, [grouping]: undefined });
  graph.show(treeFor(view, inverted, filters));
  search();
}

// Plain text in any letter case, or /regex/. Throws on a bad expression.
function matcherOf(text) {
  const expression = /^\/(.+)\/$/.exec(text)?.[1];
  const pattern = new RegExp(expression ?? text.replace(/[^\w\s]/g, "\\$&"), "i");
  return Uint8Array.from(recording.frames, (frame) => pattern.test(frame.name));
}

function search() {
  const text = $("search").value.trim();
  let matches;
  $("matches").textContent = "";
  try {
    matches = text === "" ? undefined : matcherOf(text);
  } catch {
    $("matches").textContent = "Not a regular expression";
  }
  if (matches) {
    const found = sumOf(graph.root.samples.filter((sample) => hasMatch(sample, matches)));
    const figures = data.isDiff ? figuresOf(found) : `${amount(found.value)}, ${formatShare(found.value, total.value)}`;
    $("matches").textContent = found.value > 0 ? `Matched: ${figures}` : "No match";
  }
  graph.matches = matches;
  nextMatches = undefined;
  graph.draw();
  for (const grouping of GROUPINGS) {
    // A search for a method's name should not empty the table of types.
    const matching = rowsOf[grouping].filter((row) => matches?.[row.frame.id]);
    tables[grouping].show(matching.length > 0 ? matching : rowsOf[grouping], state[grouping]);
  }
}

function goToNextMatch() {
  if (!graph.matches) return;
  const node = nextMatches?.next().value ?? (nextMatches = graph.root.find(graph.matches)).next().value;
  if (!node) return;
  graph.reveal(node);
  $("graph").focus();
}

function reset() {
  $("search").value = "";
  update(NO_FILTERS);
}

function stepBack() {
  if (graph.zoomed !== graph.root) return graph.zoom(graph.root);
  if ($("search").value === "") return reset();
  $("search").value = "";
  search();
}

function toggleTheme() {
  document.documentElement.classList.toggle("dark");
  graph.draw();
}

function toggleTables() {
  $("findings").hidden = $("tables").hidden = !$("tables").hidden;
  $("toggle-tables").setAttribute("aria-pressed", !$("tables").hidden);
}

function setUpThreads() {
  const values = new Map();
  for (const { thread, value } of samples) values.set(thread, (values.get(thread) ?? 0) + value);
  $("thread").hidden = data.isDiff || values.size < 2;
  $("thread").append(new Option("All threads", ""));
  for (const [thread, value] of [...values].sort((a, b) => b[1] - a[1]).slice(0, SHOWN_ROWS)) {
    $("thread").append(new Option(`${data.threads[thread]} (${formatShare(value, total.value)})`, thread));
  }
  $("thread").onchange = ({ target }) => update({ thread: target.value === "" ? undefined : Number(target.value) });
}

function setUpLegend() {
  const kinds = recording.kindsInUse(samples);
  kinds.delete("marker");
  for (const name of data.isDiff ? ["grew", "shrank"] : [...kinds].sort()) $("legend").append(swatch(name), name);
  if (data.isDiff) $("legend").append(" · width is before plus after");
  $("fold").hidden = !kinds.has("application");
  $("physical").hidden = !recording.hasTwoViews;
}

function setUpKeys() {
  const actions = {
    "/": () => $("search").select(),
    "?": ($("show-keys").onclick = () => $("keys").showModal()),
    i: ($("invert").onclick = () => update({ inverted: !state.inverted })),
    f: ($("fold").onclick = () => update({ ownCodeOnly: !state.ownCodeOnly })),
    p: ($("physical").onclick = () => update({ stacks: state.stacks === "logical" ? "physical" : "logical" })),
    b: ($("toggle-tables").onclick = toggleTables),
    t: ($("theme").onclick = toggleTheme),
    0: ($("reset").onclick = reset),
    n: goToNextMatch,
    escape: stepBack,
  };
  const actionsInSearch = { enter: goToNextMatch, escape: () => $("graph").focus() };
  $("search").oninput = search;
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || $("keys").open || event.target === $("thread")) return;
    const action = (event.target === $("search") ? actionsInSearch : actions)[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  });
}

document.documentElement.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
document.documentElement.classList.toggle("diff", data.isDiff);
setUpThreads();
setUpLegend();
setUpKeys();
update({});
$("graph").focus({ preventScroll: true, focusVisible: false });
