// A box of the flame graph. Its children are made when first asked for, so only what is seen costs anything.
class TreeNode {
  #children;

  constructor(tree, parent, frame, samples) {
    this.tree = tree;
    this.parent = parent;
    this.frame = frame;
    this.samples = samples;
    this.depth = parent ? parent.depth + 1 : 0;
    this.start = 0;
    this.sum = parent?.samples === samples ? parent.sum : tree.recording.sumOf(samples);
  }

  static root(recording, samples, inverted) {
    return new TreeNode({ recording, inverted }, null, { name: "all", kind: "marker", module: "" }, samples);
  }

  // The id of the frame below this box in the sample's stack, if there is one.
  nextFrameOf({ stack }) {
    return stack[this.tree.inverted ? stack.length - 1 - this.depth : this.depth];
  }

  // Widest first.
  get children() {
    if (this.#children) return this.#children;
    const groups = new Map();
    const first = this.samples.length > 0 ? this.nextFrameOf(this.samples[0]) : undefined;
    if (this.samples.every((sample) => this.nextFrameOf(sample) === first)) {
      groups.set(first, this.samples);
    } else {
      for (const sample of this.samples) entryOf(groups, this.nextFrameOf(sample), Array).push(sample);
    }
    groups.delete(undefined);
    const { frames } = this.tree.recording;
    this.#children = Array.from(groups, ([id, samples]) => new TreeNode(this.tree, this, frames[id], samples));
    this.#children.sort((a, b) => b.sum.value - a.sum.value || a.frame.id - b.frame.id);
    let start = this.start;
    for (const child of this.#children) {
      child.start = start;
      start += child.sum.value;
    }
    return this.#children;
  }

  // The ids of the frames from the root to here.
  get path() {
    const ids = [];
    for (let node = this; node.parent; node = node.parent) ids.push(node.frame.id);
    return ids.reverse();
  }

  // As far as the path leads.
  follow(path) {
    let node = this;
    for (const id of path) {
      const child = node.children.find(({ frame }) => frame.id === id);
      if (!child) break;
      node = child;
    }
    return node;
  }

  // Every box whose frame matches: from left to right, and a caller before its callees.
  find(matches) {
    const deepest = new Map(this.samples.map((sample) => {
      const { stack } = sample;
      const index = this.tree.inverted ? stack.findIndex((id) => matches[id]) : stack.findLastIndex((id) => matches[id]);
      return [sample, index < 0 ? 0 : this.tree.inverted ? stack.length - index : index + 1];
    }));
    const found = [];
    for (const pending = [this]; pending.length > 0;) {
      const node = pending.pop();
      if (matches[node.frame.id]) found.push(node);
      if (!node.samples.some((sample) => deepest.get(sample) > node.depth)) continue;
      for (let i = node.children.length - 1; i >= 0; i--) pending.push(node.children[i]);
    }
    return found;
  }
}

