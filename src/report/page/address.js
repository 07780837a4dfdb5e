// Keeps the view in the page's address, so that it can be reloaded and shared, and Back undoes a step.
class Address {
  // As a tab of an overview, the page has no address but that one's.
  #tab = frameElement?.getAttribute("data-tab");
  #host = this.#tab ? parent : window;
  #lastGesture;

  // `usual` has every field of the view with its usual value: a text, a Boolean or undefined.
  constructor(usual, onChange) {
    this.usual = usual;
    const follow = () => {
      this.#lastGesture = undefined;
      if (!this.#tab || this.#fields().get("tab") === this.#tab) onChange(this.read());
    };
    this.#host.addEventListener("popstate", follow);
    // A browser that comes back to a page may put old values into its controls.
    addEventListener("pageshow", follow);
  }

  #fields() {
    return new URLSearchParams(this.#host.location.hash.slice(1));
  }

  /** @returns {any} The view, which has the fields of `usual`. */
  read() {
    const fields = this.#fields();
    return Object.fromEntries(Object.entries(this.usual).map(([name, usual]) =>
      [name, typeof usual === "boolean" ? fields.has(name) : fields.get(name) ?? usual]));
  }

  // Changes by the same `gesture` in a row, such as typing, are one step.
  write(view, gesture) {
    const fields = new URLSearchParams(this.#tab ? { tab: this.#tab } : {});
    for (const [name, value] of Object.entries(view)) if (value !== this.usual[name]) fields.set(name, value);
    if (String(fields) === String(this.#fields())) return;
    const { history, location } = this.#host;
    const isSameStep = gesture !== undefined && gesture === this.#lastGesture;
    this.#lastGesture = gesture;
    history[isSameStep ? "replaceState" : "pushState"](null, "", Object.assign(new URL(location.href), { hash: String(fields) }));
  }
}

