// A sortable table of methods, types or endpoints. Names reach the page only as text nodes.

const SHOWN_ROWS = 200;
const SHOWN_LINES = 4;
const LEAST_BADGED_SHARE = 0.01;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function swatch(colourName) {
  return make("span", { className: "swatch", style: `background: var(--${colourName})` });
}

// In two parts, so that the last one is what stays when there is little room.
function nameElement(name) {
  const qualified = name.startsWith("[") ? "" : name.slice(0, name.search(/\(|\.\{|\.so\b|$/));
  let cut = 0;
  for (let i = 0, depth = 0; i < qualified.length; i++) {
    depth += Number(qualified[i] === "<") - Number(qualified[i] === ">");
    if (depth === 0 && qualified[i] === "." && qualified[i + 1] !== "c") cut = i + 1;
  }
  return make("span", { className: "name", title: name, style: `--least: ${name.length - cut}ch` },
    make("span", {}, make("bdi", {}, name.slice(0, cut))), make("span", {}, name.slice(cut)));
}

// As WorkShares::text in profile/method_rows.cpp.
function workText({ works, sum }) {
  const twoLargest = (values) => {
    const all = [...values].sort((a, b) => b[1] - a[1]);
    if (all[0][1] >= 0.95 * sum.value) return all[0][0];
    const named = all.slice(0, 2).map(([work, value]) => `${work || "directly"} ${Math.round((100 * value) / sum.value)}%`);
    return named.join(", ") + (all.length > 2 ? ", …" : "");
  };
  const byCall = new Map();
  for (const [work, value] of works) {
    const call = /via .*/.exec(work)?.[0] ?? "";
    byCall.set(call, (byCall.get(call) ?? 0) + value);
  }
  const isByCall = [...works.keys()].every((work) => byCall.has(work));
  if (isByCall || [...works.values()].some((value) => value >= sum.value / 2)) return twoLargest(works);
  return `several types ${twoLargest(byCall)}`.trim();
}

class RowTable {
  rows = [];
  chosen = [];
  descending = true;

  // A column is {heading, key(row), text(row), className, title, isMinor}. `onChoose` hears a row's name, and
  // its line's if one was chosen. `isChance(row)` tells a change that lies inside its interval.
  constructor(element, { nameHeading, columns, sortHeading, onChoose, isChance }) {
    this.element = element;
    this.onChoose = onChoose;
    this.isChance = isChance;
    this.columns = [{ heading: nameHeading, key: (row) => row.name }, ...columns];
    this.sortColumn = this.columns.find((column) => column.heading === sortHeading);
    this.headings = this.columns.map((column) =>
      make("th", { title: column.title ?? "", className: column.isMinor ? "minor" : "" },
        make("button", { onclick: () => this.#sortBy(column) }, column.heading)));
    this.body = make("tbody", { onkeydown: (event) => this.#onKey(event) });
    this.foot = make("tfoot");
    element.append(make("thead", {}, make("tr", {}, ...this.headings)), this.body, this.foot);
  }

  // Other rows than before are shown from their top.
  show(rows, chosen) {
    const areOthers = rows !== this.rows;
    this.rows = rows;
    this.chosen = chosen;
    const { key } = this.sortColumn;
    const sign = this.descending ? -1 : 1;
    const isLast = (row) => Number(row.name === OUTSIDE_OWN_CODE);
    const order = (a, b) => (a < b ? -1 : Number(a > b));
    rows.sort((a, b) => isLast(a) - isLast(b) || sign * order(key(a), key(b)) || order(a.name, b.name));
    this.headings.forEach((heading, i) => {
      if (this.columns[i] !== this.sortColumn) heading.removeAttribute("aria-sort");
      else heading.setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    });
    const focused = [...this.body.children].indexOf(document.activeElement);
    const shown = rows.filter((row, i) => i < SHOWN_ROWS || isLast(row));
    this.body.replaceChildren(...shown.flatMap((row) => [this.#row(row), ...this.#linesOf(row)]));
    if (shown.length > 0) this.body.firstChild.tabIndex = 0;
    this.body.children[focused]?.focus({ preventScroll: true });
    const rest = rows.length - shown.length;
    const note = rows.length === 0 ? "Nothing matches." : rest > 0 ? `${rest} more: search to narrow the list.` : "";
    this.foot.replaceChildren(...(note ? [make("tr", {}, make("td", {}, note))] : []));
    if (areOthers) this.element.parentElement.scrollTop = 0;
  }

  #row(row) {
    const name = make("div", {}, swatch(row.kind), nameElement(row.name));
    for (const [heap, label] of [["large", "LOH"], ["pinned", "POH"]]) {
      const title = `${formatShare(row.sum[heap], row.sum.value)} on the ${heap} object heap`;
      if (row.sum[heap] > row.sum.value * LEAST_BADGED_SHARE) name.append(make("span", { className: "badge", title }, label));
    }
    return this.#tableRow(row, make("td", {}, name), [row.name]);
  }

  // All of them once the method is chosen.
  #linesOf(row) {
    const lines = [...row.lines?.values() ?? []].filter((line) => line.name || (line.sum instanceof Sum && workText(line)));
    lines.sort((a, b) => b.sum.value - a.sum.value);
    return lines.slice(0, row.name === this.chosen[0] ? SHOWN_ROWS : SHOWN_LINES).map((line) => {
      const work = workText(line);
      const cell = make("td", { title: `${line.name} ${work}` }, line.name, make("span", {}, ` ${work}`));
      const element = this.#tableRow(line, cell, [row.name, line.name]);
      element.classList.add("line");
      return element;
    });
  }

  #tableRow(row, nameCell, [name, line = undefined]) {
    const cells = this.columns.slice(1).map(({ text, className = "", isMinor }) => {
      const content = text(row);
      const style = className === "share" ? `--share: ${content}` : "";
      return make("td", { className: className + (isMinor ? " minor" : ""), style }, content);
    });
    const className = this.isChance(row) ? "chance" : "";
    const element = make("tr", { tabIndex: -1, className, onclick: () => this.onChoose(name, line) }, nameCell, ...cells);
    element.setAttribute("aria-selected", name === this.chosen[0] && line === this.chosen[1]);
    return element;
  }

  #sortBy(column) {
    this.descending = column === this.sortColumn ? !this.descending : column !== this.columns[0];
    this.sortColumn = column;
    this.show(this.rows, this.chosen);
    this.element.parentElement.scrollTop = 0;
  }

  #onKey(event) {
    const line = event.target;
    if (event.key === "ArrowDown") line.nextElementSibling?.focus();
    else if (event.key === "ArrowUp") line.previousElementSibling?.focus();
    else if (event.key === "Enter" || event.key === " ") line.click();
    else return;
    event.preventDefault();
  }
}

