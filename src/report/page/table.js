// A sortable table of types or methods. Names reach the page only as text nodes.

const SHOWN_ROWS = 200;
const LEAST_BADGED_SHARE = 0.01;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function swatch(colourName) {
  return make("span", { className: "swatch", style: `background: var(--${colourName})` });
}

class RowTable {
  rows = [];
  chosen;

  // A column is {heading, key(row), text(row), className, title, isMinor}; `onChoose` hears a row's frame id.
  constructor(element, nameHeading, columns, sortHeading, onChoose) {
    this.element = element;
    this.onChoose = onChoose;
    this.columns = [{ heading: nameHeading, key: (row) => row.frame.name }, ...columns];
    this.sortColumn = this.columns.find((column) => column.heading === sortHeading);
    this.descending = true;
    this.headings = this.columns.map((column) =>
      make("th", { title: column.title ?? "", className: column.isMinor ? "minor" : "" }, make("button", { onclick: () => this.#sortBy(column) }, column.heading)));
    this.body = make("tbody", { onkeydown: (event) => this.#onKey(event) });
    this.foot = make("tfoot");
    element.append(make("thead", {}, make("tr", {}, ...this.headings)), this.body, this.foot);
  }

  show(rows, chosen) {
    Object.assign(this, { rows, chosen });
    const { key } = this.sortColumn;
    const sign = this.descending ? -1 : 1;
    rows.sort((a, b) => (key(a) < key(b) ? -sign : key(a) > key(b) ? sign : a.frame.id - b.frame.id));
    this.headings.forEach((heading, i) => {
      if (this.columns[i] !== this.sortColumn) heading.removeAttribute("aria-sort");
      else heading.setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    });
    const focused = [...this.body.children].indexOf(document.activeElement);
    this.body.replaceChildren(...rows.slice(0, SHOWN_ROWS).map((row, i) => this.#line(row, i)));
    this.body.children[focused]?.focus();
    const rest = rows.length - SHOWN_ROWS;
    const note = rows.length === 0 ? "Nothing matches." : rest > 0 ? `${rest} more: search to narrow the list.` : "";
    this.foot.replaceChildren(...(note ? [make("tr", {}, make("td", {}, note))] : []));
  }

  #line(row, index) {
    const name = make("div", {}, swatch(row.frame.kind), make("span", { className: "name" }, make("bdi", {}, row.frame.name)));
    for (const [heap, label] of [["large", "LOH"], ["pinned", "POH"]]) {
      const title = `${formatShare(row[heap], row.value)} on the ${heap} object heap`;
      if (row[heap] > row.value * LEAST_BADGED_SHARE) name.append(make("span", { className: "badge", title }, label));
    }
    const cells = this.columns.slice(1).map(({ text, className = "", isMinor }) => {
      const content = text(row);
      const style = className === "share" ? `--share: ${content}` : "";
      return make("td", { className: className + (isMinor ? " minor" : ""), style }, content);
    });
    const line = make("tr", { tabIndex: index === 0 ? 0 : -1, onclick: () => this.onChoose(row.frame.id) },
      make("td", { title: row.frame.name }, name), ...cells);
    line.setAttribute("aria-selected", row.frame.id === this.chosen);
    return line;
  }

  #sortBy(column) {
    this.descending = column === this.sortColumn ? !this.descending : column !== this.columns[0];
    this.sortColumn = column;
    this.show(this.rows, this.chosen);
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

