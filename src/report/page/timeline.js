// A bar for each stretch of time, on which to pick a range. Times are UTC, as in the heading.
class Timeline {
  #anchor;
  #isDragging = false;

  // `onPick` gets the first and the last bar, or nothing for all.
  constructor(element, { start, seconds }, count, describe, onPick) {
    this.start = start;
    this.seconds = seconds;
    this.describe = describe;
    this.caption = make("output", {});
    this.bars = Array.from({ length: count }, () => make("button", { tabIndex: -1 }, make("span", {})));
    this.bars[0].tabIndex = 0;
    const strip = make("div", { className: "bars", role: "group", ariaLabel: "Timeline" }, ...this.bars);
    const times = make("div", { className: "times" }, make("span", {}, this.#time(0)), this.caption, make("span", {}, this.#time(count)));
    element.replaceChildren(strip, times);
    element.hidden = false;

    const pick = (index, extendsRange, gesture) => {
      if (!extendsRange || this.#anchor === undefined) this.#anchor = index;
      onPick(Math.min(this.#anchor, index), Math.max(this.#anchor, index), gesture);
    };
    const indexAt = ({ clientX }) => {
      const { left, width } = strip.getBoundingClientRect();
      return Math.max(0, Math.min(count - 1, Math.floor((clientX - left) / width * count)));
    };
    let gesture;
    strip.onpointerdown = (event) => {
      this.#isDragging = true;
      gesture = Symbol();
      strip.setPointerCapture(event.pointerId);
      pick(indexAt(event), event.shiftKey, gesture);
    };
    strip.onpointermove = (event) => this.#isDragging && pick(indexAt(event), true, gesture);
    strip.onlostpointercapture = () => { this.#isDragging = false; };
    strip.onkeydown = (event) => {
      const distance = { ArrowLeft: -1, ArrowRight: 1, Enter: 0, " ": 0 }[event.key];
      if (distance === undefined) return;
      event.preventDefault();
      const index = Math.max(0, Math.min(count - 1, this.bars.indexOf(event.target) + distance));
      this.bars[index].focus();
      pick(index, event.shiftKey);
    };
  }

  #time(index) {
    return new Date((this.start + index * this.seconds) * 1000).toISOString().replace("T", " ").slice(0, 19);
  }

  rangeText(first, last) {
    const [from, to] = [this.#time(first), this.#time(last + 1)];
    return `${from} to ${from.slice(0, 10) === to.slice(0, 10) ? to.slice(11) : to} UTC`;
  }

  // `range` is [first, last], or undefined for all.
  show(values, range) {
    const highest = Math.max(...values) || 1;
    const [first, last] = range ?? [0, values.length - 1];
    this.bars.forEach((bar, index) => {
      bar.title = bar.ariaLabel = `${this.rangeText(index, index)}: ${this.describe(values[index])}`;
      bar.setAttribute("aria-pressed", first <= index && index <= last);
      bar.firstChild.style.height = values[index] > 0 ? `max(2px, ${100 * values[index] / highest}%)` : "0";
    });
    const sum = values.slice(first, last + 1).reduce((a, b) => a + b, 0);
    this.caption.textContent = range ? `${this.rangeText(first, last)}: ${this.describe(sum)}` : "Drag to pick a range (UTC)";
  }
}

