// Draws a tree of TreeNodes, root at the top. The canvas covers only the rows scrolled into view.

const ROW_HEIGHT = 19;
const NARROWEST_BOX = 0.5;

class FlameGraph {
  root;
  zoomed;
  selected;
  matches;

  // `paint(node)` gives a box's [colour name, opacity]; `onPoint(node, mouseEvent)` hears what is pointed at.
  // `onZoom(node)` hears what the reader wants to zoom to, and `onEnter(node, keyEvent)` that key.
  constructor(element, { paint, onPoint, onZoom, onEnter }) {
    this.element = element;
    this.canvas = element.querySelector("canvas");
    this.paint = paint;
    this.onPoint = onPoint;
    this.onEnter = onEnter;
    element.addEventListener("scroll", () => this.draw());
    element.addEventListener("keydown", (event) => this.#onKey(event));
    this.canvas.addEventListener("mousemove", (event) => onPoint(this.#nodeAt(event), event));
    this.canvas.addEventListener("mouseleave", () => onPoint());
    this.canvas.addEventListener("click", (event) => onZoom(this.#nodeAt(event) ?? this.zoomed));
    new ResizeObserver(() => this.root && this.#layOut()).observe(element);
  }

  show(root, zoomed) {
    if (root !== this.root) this.element.scrollTop = 0;
    const isSameView = root === this.root && zoomed === this.zoomed;
    this.root = root;
    if (isSameView) this.draw();
    else this.zoom(zoomed);
  }

  zoom(node) {
    this.zoomed = node;
    this.#layOut();
    this.select(node);
  }

  select(node) {
    this.selected = node;
    const { element } = this;
    const top = node.depth * ROW_HEIGHT;
    if (top < element.scrollTop) element.scrollTop = top;
    if (top + 2 * ROW_HEIGHT > element.scrollTop + element.clientHeight) element.scrollTop = top - element.clientHeight / 2;
    this.draw();
    this.onPoint();
  }

  // Selects the node, zooming only as far as it takes to see it.
  reveal(node) {
    const isVisible = () => this.rows[node.depth]?.includes(node);
    if (!isVisible()) this.zoom(this.root);
    if (!isVisible()) this.zoom(node);
    this.select(node);
  }

  #layOut() {
    this.width = this.element.clientWidth;
    this.scale = this.width / (this.zoomed.sum.value || 1);
    this.rows = [];
    for (let node = this.zoomed; node; node = node.parent) this.rows[node.depth] = [node];
    for (let row = [this.zoomed]; ; this.rows.push(row)) {
      row = row.flatMap((node) => node.children.filter((child) => child.sum.value * this.scale >= NARROWEST_BOX));
      if (row.length === 0) break;
    }
    this.canvas.parentElement.style.height = `${Math.max(this.rows.length * ROW_HEIGHT, this.element.clientHeight)}px`;
    this.draw();
  }

  // [left, width] in pixels.
  #span(node) {
    if (node.depth <= this.zoomed.depth) return [0, this.width];
    return [(node.start - this.zoomed.start) * this.scale, node.sum.value * this.scale];
  }

  #nodeAt({ offsetX, offsetY }) {
    return this.rows[Math.floor((offsetY + this.element.scrollTop) / ROW_HEIGHT)]?.find((node) => {
      const [left, width] = this.#span(node);
      return offsetX >= left && offsetX < left + width;
    });
  }

  draw() {
    const { canvas, element } = this;
    const height = element.clientHeight;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    Object.assign(canvas.style, { width: `${this.width}px`, height: `${height}px` });
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "12px system-ui, sans-serif";
    const style = getComputedStyle(element);
    const colours = {};
    const colour = (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));

    const firstRow = Math.floor(element.scrollTop / ROW_HEIGHT);
    for (const row of this.rows.slice(firstRow, firstRow + height / ROW_HEIGHT + 2)) {
      for (const node of row) this.#drawBox(context, node, colour);
    }
    if (this.selected === this.root || !this.rows[this.selected?.depth]?.includes(this.selected)) return;
    const [left, width] = this.#span(this.selected);
    context.globalAlpha = 1;
    context.strokeStyle = colour("text");
    context.lineWidth = 1.5;
    context.strokeRect(left + 0.75, this.#top(this.selected) + 0.75, Math.max(width - 2.5, 1), ROW_HEIGHT - 2.5);
  }

  #top(node) {
    return node.depth * ROW_HEIGHT - Math.round(this.element.scrollTop);
  }

  #drawBox(context, node, colour) {
    const [left, width] = this.#span(node);
    const top = this.#top(node);
    const isMatch = this.matches?.[node.frame.id];
    const isFaded = !isMatch && (this.matches || node.depth < this.zoomed.depth);
    const fill = (name, opacity) => {
      context.globalAlpha = opacity * (isFaded ? 0.5 : 1);
      context.fillStyle = colour(name);
      context.fillRect(left, top, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
    };
    const [name, opacity] = isMatch ? ["match", 1] : this.paint(node);
    if (opacity < 1) fill("marker", 1);
    fill(name, opacity);
    if (width < 30) return;
    context.globalAlpha = isFaded ? 0.75 : 1;
    context.fillStyle = colour("text");
    context.fillText(fitName(context, node.frame.name, width - 9), left + 4, top + 13);
  }

  #onKey(event) {
    const node = this.selected;
    const row = this.rows[node.depth] ?? [];
    const moves = {
      ArrowUp: () => node.parent,
      ArrowDown: () => this.rows[node.depth + 1]?.find((child) => child.parent === node),
      ArrowLeft: () => row[row.indexOf(node) - 1],
      ArrowRight: () => row[row.indexOf(node) + 1],
    };
    if (event.key === "Enter") this.onEnter(node, event);
    else if (event.key in moves && !event.altKey) this.select(moves[event.key]() ?? node);
    else return;
    event.preventDefault();
    this.element.parentElement.scrollIntoView({ block: "nearest" });
  }
}

function withoutGenericArguments(name) {
  let result = "";
  let depth = 0;
  for (const character of name) {
    if (character === ">" && depth > 0 && --depth === 0) result += "…";
    if (depth === 0) result += character;
    if (character === "<") depth++;
  }
  return depth === 0 ? result : name;
}

// Drops generic arguments, then namespaces from the left, and only then cuts the end.
function fitName(context, name, room) {
  const widthOf = (text) => context.measureText(text).width;
  if (widthOf(name) <= room) return name;
  let text = withoutGenericArguments(name).slice(0, 400);
  const parts = text.slice(0, text.search(/\(|\.so\b|\.\{|$/)).split(".");
  for (let i = 0; i < parts.length - 1 && widthOf(text) > room; i++) text = text.slice(parts[i].length + 1);
  if (widthOf(text) <= room) return text;
  let length = Math.floor((text.length * room) / widthOf(text));
  while (length > 1 && widthOf(`${text.slice(0, length)}…`) > room) length--;
  return `${text.slice(0, length)}…`;
}

