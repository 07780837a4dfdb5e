// Ties the controls, the tables and the graph to one view.

/** @type {(id: string) => any} */
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const recording = new Recording(data);
const GROUPINGS = ["method", "type", "endpoint"];
const UNFILTERED = { endpoint: undefined, type: undefined, method: undefined, line: undefined, thread: undefined, time: undefined };
const USUAL_VIEW = { ...UNFILTERED, search: "", zoom: "", inverted: false, own: false, libraries: false, stacks: data.stacks };
const address = new Address(USUAL_VIEW, show);
let view = address.read();

// Going back to a view costs nothing: the last few are kept.
const samplesOf = remembering(2, (own, stacks) => recording.samples(own, stacks));
const matchesOf = remembering(1, matcherOf);
const rowsFor = remembering(12, rowsOf);
const treeFor = remembering(4, (selection, inverted) => TreeNode.root(recording, samplesIn(selection), inverted));
const samples = samplesOf(false, data.stacks);
const figures = new Figures(data, recording.sumOf(samples));
const barCount = data.bars?.reduce((most, bar) => Math.max(most, bar + 1), 0);
const timeline = data.timeline && new Timeline($("timeline"), data.timeline, barCount, (value) => figures.amount(value),
  (first, last, gesture) => view.time !== `${first}-${last}` && change({ time: `${first}-${last}`, zoom: "" }, gesture));
// The boxes that match the search, once the reader steps through them.
let stepping;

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

// What of a view decides its samples.
function selectionOf({ own, stacks, libraries, thread, time, endpoint, type, method, line }) {
  const bars = (timeline && /^(\d{1,4})-(\d{1,4})$/.exec(time)?.slice(1).map(Number)) || undefined;
  return { own, stacks, scope: data.hasOwnCode && !libraries ? "own" : "any", thread, bars, endpoint, type, method, line };
}

function samplesIn({ own, stacks, scope, thread, bars, endpoint, type, method, line }) {
  const chosen = samplesOf(own, stacks).filter((sample) => Number(thread ?? sample.thread) === sample.thread &&
    (!bars || (bars[0] <= sample.bar && sample.bar <= bars[1])) &&
    (endpoint ?? sample.endpoint) === sample.endpoint && (type ?? sample.type) === sample.type);
  return method === undefined ? chosen : recording.samplesOfMethod(chosen, scope, method, line);
}

// Plain text in any letter case, or /regex/. For each frame, whether it matches; null for a bad expression.
function matcherOf(search) {
  const text = search.trim();
  if (text === "") return undefined;
  try {
    const pattern = new RegExp(/^\/(.+)\/$/.exec(text)?.[1] ?? text.replace(/[^\w\s]/g, "\\$&"), "i");
    return Uint8Array.from(recording.frames, ({ name, method }) => Number(pattern.test(name) || pattern.test(method ?? name)));
  } catch {
    return null;
  }
}

function methodRowsOf(chosen, scope, names) {
  const rows = recording.methodRows(chosen, scope);
  const isCompared = (row) => data.isDiff && scope === "own" && row.kind === "application";
  if (!names) return rows.filter((row) => row.lines.size > 0 || isCompared(row));
  // A library's method never pays among the user's, so it has the figures that it has among all.
  const amongAll = new Map(scope === "own" ? recording.methodRows(chosen, "any").map((row) => [row.name, row]) : []);
  return rows.filter((row) => names.has(row.name))
    .map((row) => (row.lines.size > 0 || row.kind === "application" ? row : amongAll.get(row.name) ?? row));
}

// With a search: the rows that match it or, in a table that has none, those of the stacks that do.
function rowsOf(selection, grouping, search) {
  const rowsAmong = (chosen, names) => (grouping === "method"
    ? methodRowsOf(chosen, selection.scope, names)
    : recording.rows(chosen, grouping).filter((row) => names?.has(row.name) ?? true));
  const matches = matchesOf(search);
  const chosen = samplesIn(selection);
  if (!matches) return rowsAmong(chosen);
  const names = new Set(recording.frames.filter(({ id }) => matches[id]).map(({ name, method }) => method ?? name));
  const matching = rowsAmong(chosen, names);
  return matching.length > 0 ? matching : rowsAmong(chosen.filter((sample) => hasMatch(sample, matches)));
}

function onPoint(node, event) {
  const { frame, sum } = graph.selected;
  $("detail").replaceChildren(nameElement(frame.name), make("span", {}, ` · ${figures.full(sum)}`));
  const tooltip = $("tooltip");
  tooltip.hidden = !node;
  if (!node) return;
  const origin = [node.parent && node.frame.kind, node.frame.module].filter(Boolean).join(" · ");
  tooltip.replaceChildren(...[node.frame.name, figures.full(node.sum), origin].map((text) => make("div", {}, text)));
  const fitsBelow = event.clientY + tooltip.offsetHeight + 20 < innerHeight;
  tooltip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 20))}px`;
  tooltip.style.top = `${fitsBelow ? event.clientY + 16 : event.clientY - tooltip.offsetHeight - 8}px`;
}

function zoomTo(node) {
  stepping = undefined;
  change({ zoom: node.path.join(".") });
}

const graph = new FlameGraph($("graph"), {
  paint: (node) => figures.paint(node),
  onPoint,
  onZoom: zoomTo,
  onEnter: (node, event) => (stepping?.nodes[stepping.index] === node ? step(event.shiftKey ? -1 : 1) : zoomTo(node)),
});

function filterBy(grouping, name, line) {
  change({ [grouping]: name, ...(grouping === "method" && { line }), zoom: "" });
}

function makeTable(grouping) {
  const isChosen = (name, line) => view[grouping] === name && (grouping !== "method" || view.line === line);
  const methodHeading = data.isSnapshot ? "holder" : data.isDiff && data.hasOwnCode ? "method, with its callees" : "method";
  $(`${grouping}s`).parentElement.hidden = samples.every((sample) => !(grouping === "method" ? sample.any.method : sample[grouping]));
  return new RowTable($(`${grouping}s`), {
    nameHeading: grouping === "method" ? methodHeading : grouping,
    columns: figures.columnsOf(grouping),
    sortHeading: data.isDiff ? "change" : data.valueHeading,
    onChoose: (name, line) => (isChosen(name, line) ? filterBy(grouping) : filterBy(grouping, name, line)),
    isChance: (row) => figures.isChance(figures.comparedSum(row)),
  });
}

const tables = Object.fromEntries(GROUPINGS.map((grouping) => [grouping, makeTable(grouping)]));

function showControls() {
  const pressed = { physical: view.stacks === "physical", invert: view.inverted, fold: view.own, libraries: view.libraries };
  for (const [id, isPressed] of Object.entries(pressed)) $(id).setAttribute("aria-pressed", isPressed);
  $("thread").value = view.thread ?? "";
  if ($("search").value !== view.search) $("search").value = view.search;
  $("filters").replaceChildren(...GROUPINGS.filter((grouping) => view[grouping] !== undefined).map((grouping) =>
    make("button", { title: "Remove this filter", onclick: () => filterBy(grouping) }, "✕ ",
      nameElement(grouping === "method" && view.line ? `${view.method} (${view.line})` : view[grouping]))));
}

// The bars follow the other filters and the search, and so show when a method was at work.
function showTimeline(selection, matches) {
  const values = Array(barCount).fill(0);
  for (const sample of samplesIn({ ...selection, bars: undefined })) {
    if (!matches || hasMatch(sample, matches)) values[sample.bar] += sample.value;
  }
  timeline.show(values, selection.bars);
  if (!selection.bars) return;
  $("filters").prepend(make("button", { title: "Remove this filter", onclick: () => change({ time: undefined, zoom: "" }) },
    `✕ ${timeline.rangeText(...selection.bars)}`));
}

function showMatches(matches) {
  const found = matches && recording.sumOf(graph.root.samples.filter((sample) => hasMatch(sample, matches)));
  const hasAny = found?.value > 0;
  $("matches").textContent =
    hasAny ? `Matched: ${figures.brief(found)}` : matches ? "No match" : matches === null ? "Not a regular expression" : "";
  $("previous").hidden = $("next").hidden = !hasAny;
  $("position").textContent = stepping ? `${stepping.index + 1} of ${formatValue(stepping.nodes.length, "count")}` : "";
}

function show(wanted) {
  view = wanted;
  const selection = selectionOf(view);
  const root = treeFor(selection, view.inverted);
  const matches = matchesOf(view.search);
  if (root !== graph.root || matches !== graph.matches) stepping = undefined;
  graph.matches = matches;
  graph.show(root, root.follow(view.zoom.split(".").filter(Boolean).map(Number)));
  showControls();
  if (timeline) showTimeline(selection, matches);
  showMatches(matches);
  // Each table follows the others' choices: the methods that allocate a type, the types that a method allocates.
  for (const grouping of GROUPINGS) {
    const ofOthers = { ...selection, [grouping]: undefined, line: grouping === "method" ? undefined : view.line };
    tables[grouping].show(rowsFor(ofOthers, grouping, view.search), [view[grouping], grouping === "method" ? view.line : undefined]);
  }
}

function change(changes, gesture) {
  show({ ...view, ...changes });
  address.write(view, gesture);
}

function step(distance) {
  if ($("next").hidden) return;
  stepping ??= { nodes: graph.root.find(graph.matches), index: distance > 0 ? -1 : 0 };
  stepping.index = (stepping.index + distance + stepping.nodes.length) % stepping.nodes.length;
  graph.reveal(stepping.nodes[stepping.index]);
  change({ zoom: graph.zoomed.path.join(".") }, "stepping");
  $("graph").focus();
}

function reset() {
  change({ ...UNFILTERED, search: "", zoom: "" });
}

function stepBack() {
  if (view.zoom !== "") change({ zoom: "" });
  else if (view.search !== "") change({ search: "" });
  else reset();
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
    $("thread").append(new Option(`${data.threads[thread]} (${figures.share(value)})`, thread));
  }
  $("thread").onchange = () => change({ thread: $("thread").value || undefined, zoom: "" });
}

function setUpLegend() {
  const kinds = new Set(recording.framesInUse(samples).map((frame) => frame.kind));
  kinds.delete("marker");
  for (const name of data.isDiff ? ["grew", "shrank"] : [...kinds].sort()) $("legend").append(swatch(name), name);
  if (data.isDiff && data.isEstimate) $("legend").append(swatch("marker"), "may be chance");
  if (data.isDiff) $("legend").append(" · width is before plus after");
  $("fold").hidden = !kinds.has("application");
  $("libraries").hidden = !data.hasOwnCode;
  $("physical").hidden = !recording.hasTwoViews;
}

function setUpButtons() {
  const otherMethods = { method: undefined, line: undefined, zoom: "" };
  const actions = {
    "show-keys": () => $("keys").showModal(),
    invert: () => change({ inverted: !view.inverted, zoom: "" }),
    fold: () => change({ own: !view.own, ...otherMethods }),
    libraries: () => change({ libraries: !view.libraries, ...otherMethods }),
    physical: () => change({ stacks: view.stacks === "logical" ? "physical" : "logical", ...otherMethods }),
    "toggle-tables": toggleTables,
    theme: () => {
      toggleTheme();
      graph.draw();
    },
    previous: () => step(-1),
    next: () => step(1),
    reset,
  };
  for (const [id, action] of Object.entries(actions)) $(id).onclick = action;
  $("search").oninput = () => change({ search: $("search").value }, "typing");
}

function setUpKeys() {
  const press = (id) => () => $(id).hidden || $(id).click();
  const stepBy = (event) => step(event.shiftKey ? -1 : 1);
  const actions = {
    "/": () => $("search").select(),
    "?": press("show-keys"),
    i: press("invert"),
    f: press("fold"),
    l: press("libraries"),
    p: press("physical"),
    b: press("toggle-tables"),
    t: press("theme"),
    0: press("reset"),
    n: stepBy,
    z: () => zoomTo(graph.selected),
    escape: stepBack,
  };
  const actionsInSearch = { enter: stepBy, escape: () => $("graph").focus() };
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || $("keys").open) return;
    const action = (event.target === $("search") ? actionsInSearch : actions)[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action(event);
  });
}

document.documentElement.classList.toggle("diff", data.isDiff);
setUpThreads();
setUpLegend();
setUpButtons();
setUpKeys();
show(view);
$("graph").focus({ preventScroll: true, focusVisible: false });
