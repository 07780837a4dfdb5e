// The recording, and the sums that the tables and the graph show. Nothing here touches the page.

const LARGE_HEAP = 1;
const PINNED_HEAP = 2;
// In a comparison, each recording is one thread.
const BEFORE_THREAD = 1;
const MANAGED_KINDS = new Set(["application", "framework", "dynamic"]);
const OWN_KINDS = new Set(["application", "marker", "type", "endpoint"]);
const INFERRED_MARK = / \[inferred\]$/;

class Sum {
  value = 0;
  count = 0;
  variance = 0;
  errors; // Sixteen draws of the sampling error, which add up; as ErrorDraws in profile/amount.h.
  large = 0;
  pinned = 0;
  before = 0;
  after = 0;

  add(sample) {
    this.value += sample.value;
    this.count += sample.count;
    this.variance += sample.variance;
    if (sample.errors) {
      this.errors ??= new Float64Array(sample.errors.length);
      for (let i = 0; i < sample.errors.length; i++) this.errors[i] += sample.errors[i];
    }
    if (sample.heap === LARGE_HEAP) this.large += sample.value;
    if (sample.heap === PINNED_HEAP) this.pinned += sample.value;
    if (sample.thread === BEFORE_THREAD) this.before += sample.value;
    else this.after += sample.value;
  }

  get margin() {
    const ofDraws = this.errors?.reduce((sum, error) => sum + error * error / this.errors.length, 0) ?? 0;
    return Math.sqrt(1.96 ** 2 * this.variance + 2.12 ** 2 * ofDraws);
  }
}

function sumOf(samples) {
  const sum = new Sum();
  for (const sample of samples) sum.add(sample);
  return sum;
}

// A plain loop, since this runs over every frame of every stack at each key press.
function hasMatch({ stack }, matches) {
  for (let i = 0; i < stack.length; i++) if (matches[stack[i]]) return true;
  return false;
}

class Recording {
  constructor(data) {
    this.data = data;
    this.frames = [];
    // Frames that read the same are one frame, as in the text report.
    const byName = new Map();
    const intern = ([name, kind, module]) => {
      const key = `${kind === "type"}${name}`;
      if (!byName.has(key)) byName.set(key, this.frames.push({ id: this.frames.length, name, kind, module }) - 1);
      return byName.get(key);
    };
    this.frameIds = data.frames.map(intern);
    this.frameworkMarker = intern(["[framework]", "marker", ""]);
    this.hasTwoViews = data.frames.some(([, , , onlyIn]) => onlyIn);
    // A method has one row, whether it was inlined or not.
    this.methodIds = this.frames.slice().map(({ name, kind, module }) => intern([name.replace(INFERRED_MARK, ""), kind, module]));
  }

  // Each sample has its frame ids from the root, and the endpoint, type and method that it is charged to.
  samples(ownCodeOnly, stacks) {
    const { callerDistances, leaves } = this.data;
    const isInView = this.data.frames.map(([, , , onlyIn]) => !onlyIn || onlyIn === stacks);
    const kinds = this.frames.map((frame) => frame.kind);
    const kept = kinds.map((kind) => !ownCodeOnly || OWN_KINDS.has(kind));
    // All stacks share one buffer, with room for a marker each: 50,000 small typed arrays are slow to make.
    const depths = new Uint32Array(leaves.length + 1);
    for (let node = 1; node < depths.length; node++) depths[node] = depths[node - callerDistances[node - 1]] + 1;
    let start = this.data.samples.reduce((size, [node]) => size + depths[node] + 1, 0);
    const buffer = new (this.frames.length < 65536 ? Uint16Array : Uint32Array)(start);
    return this.data.samples.map(([node, thread, heap, value, count, variance, errors]) => {
      const end = start;
      let hasFolded = false;
      let endpoint;
      for (; node !== 0; node -= callerDistances[node - 1]) {
        const frame = this.frameIds[leaves[node - 1]];
        if (kinds[frame] === "endpoint") endpoint = frame;
        if (!isInView[leaves[node - 1]]) continue;
        if (kept[frame]) buffer[--start] = frame;
        else hasFolded = true;
      }
      if (hasFolded && !buffer.subarray(start, end).some((frame) => kinds[frame] === "application")) {
        buffer[--start] = this.frameworkMarker;
        if (start + 1 < end && buffer[start + 1] === endpoint) buffer.set([endpoint, this.frameworkMarker], start);
      }
      const stack = buffer.subarray(start, end);
      const type = kinds[stack.at(-1)] === "type" ? stack.at(-1) : undefined;
      const managed = this.data.kindsGuessed ? undefined : stack.findLast((frame) => MANAGED_KINDS.has(kinds[frame]));
      const method = this.methodIds[managed ?? stack.at(type === undefined ? -1 : -2)];
      return { stack, endpoint, type, method, thread, heap, value, count, variance, errors };
    });
  }

  // A recording also holds frames that were named and then left out, such as the runtime's own.
  kindsInUse(samples) {
    const isUsed = new Uint8Array(this.frames.length);
    for (const { stack } of samples) for (let i = 0; i < stack.length; i++) isUsed[stack[i]] = 1;
    return new Set(this.frames.filter((frame) => isUsed[frame.id]).map((frame) => frame.kind));
  }

  // One row for each endpoint, type or method. A method's row also has its value with its callees.
  rows(samples, grouping) {
    const rows = new Map();
    const rowOf = (id) => {
      if (!rows.has(id)) rows.set(id, Object.assign(new Sum(), { frame: this.frames[id], inclusive: 0 }));
      return rows.get(id);
    };
    for (const sample of samples) if (sample[grouping] !== undefined) rowOf(sample[grouping]).add(sample);
    if (grouping === "method") {
      const inclusive = new Float64Array(this.frames.length);
      const countedFor = new Int32Array(this.frames.length).fill(-1);
      samples.forEach(({ stack, value }, index) => {
        for (let i = 0; i < stack.length; i++) {
          const method = this.methodIds[stack[i]];
          if (countedFor[method] !== index) inclusive[method] += value;
          countedFor[method] = index;
        }
      });
      for (const [id, row] of rows) row.inclusive = inclusive[id];
    }
    return [...rows.values()];
  }
}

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
    this.sum = parent?.samples === samples ? parent.sum : sumOf(samples);
  }

  static root(frames, samples, inverted) {
    return new TreeNode({ frames, inverted }, null, { name: "all", kind: "marker", module: "" }, samples);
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
      for (const sample of this.samples) {
        const id = this.nextFrameOf(sample);
        if (groups.has(id)) groups.get(id).push(sample);
        else groups.set(id, [sample]);
      }
    }
    groups.delete(undefined);
    this.#children = Array.from(groups, ([id, samples]) => new TreeNode(this.tree, this, this.tree.frames[id], samples));
    this.#children.sort((a, b) => b.sum.value - a.sum.value || a.frame.id - b.frame.id);
    let start = this.start;
    for (const child of this.#children) {
      child.start = start;
      start += child.sum.value;
    }
    return this.#children;
  }

  // The outermost boxes whose frames match, from left to right.
  *find(matches) {
    const pending = [this];
    let known;
    while (pending.length > 0) {
      const node = pending.pop();
      if (matches[node.frame.id]) {
        yield node;
      } else if (node.samples === known || node.samples.some((sample) => hasMatch(sample, matches))) {
        known = node.samples;
        for (let i = node.children.length - 1; i >= 0; i--) pending.push(node.children[i]);
      }
    }
  }
}

