// The recording, and the rows that the tables show. Nothing here touches the page.

const OUTSIDE_OWN_CODE = "[outside your code]";
const MANAGED_KINDS = new Set(["application", "package", "framework", "dynamic"]);
const NEVER_FOLDED_KINDS = new Set(["marker", "type", "endpoint"]);

// A plain loop, since this runs over every frame of every stack at each key press.
function hasMatch({ stack }, matches) {
  for (let i = 0; i < stack.length; i++) if (matches[stack[i]]) return true;
  return false;
}

function entryOf(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

class Recording {
  constructor(data) {
    this.data = data;
    this.frames = [];
    this.kindsOfMethods = new Map([[OUTSIDE_OWN_CODE, "framework"]]);
    // Frames that read the same are one frame, as in the text report.
    const byName = new Map();
    const intern = ([name, kind, module, , methodName = "", isOwn = 0]) => entryOf(byName, `${kind === "type"}${name}`, () => {
      const method = kind === "type" ? undefined : methodName || name;
      this.kindsOfMethods.set(method, kind);
      return this.frames.push({ id: this.frames.length, name, kind, module, method, isOwn }) - 1;
    });
    this.frameIds = data.frames.map(intern);
    this.frameworkMarker = intern(["[framework]", "marker", "", ""]);
    this.runtimeMarker = intern(["[runtime]", "marker", "", ""]);
    this.hasTwoViews = data.frames.some(([, , , onlyIn]) => onlyIn);
  }

  newSum() {
    return this.data.isDiff ? new Difference() : new Sum();
  }

  sumOf(samples) {
    const sum = this.newSum();
    for (const sample of samples) sum.add(sample);
    return sum;
  }

  // Each sample has its frame ids from the root, its endpoint and type, and who pays for it: `own` among the
  // user's methods, and `any` among all.
  samples(ownCodeOnly, stacks) {
    const { callerDistances, leaves, words, kindsGuessed } = this.data;
    const { frames } = this;
    const charges = (stacks === "logical" && this.data.logicalCharges) || this.data.charges;
    const isInView = this.data.frames.map(([, , , onlyIn]) => !onlyIn || onlyIn === stacks);
    const kept = frames.map(({ kind, isOwn }) => !ownCodeOnly || isOwn || NEVER_FOLDED_KINDS.has(kind));
    // All stacks share one buffer, with room for a marker each: 50,000 small typed arrays are slow to make.
    const depths = new Uint32Array(leaves.length + 1);
    for (let node = 1; node < depths.length; node++) depths[node] = depths[node - callerDistances[node - 1]] + 1;
    let start = this.data.samples.reduce((size, [node]) => size + depths[node] + 1, 0);
    const buffer = new (frames.length < 65536 ? Uint16Array : Uint32Array)(start);
    return this.data.samples.map(([node, thread, heap, value, count, variance, errors], index) => {
      const end = start;
      let marker;
      let endpoint;
      for (; node !== 0; node -= callerDistances[node - 1]) {
        const id = this.frameIds[leaves[node - 1]];
        if (frames[id].kind === "endpoint") endpoint = frames[id];
        if (!isInView[leaves[node - 1]]) continue;
        if (kept[id]) buffer[--start] = id;
        else if (kindsGuessed || MANAGED_KINDS.has(frames[id].kind)) marker = this.frameworkMarker;
        else marker ??= this.runtimeMarker;
      }
      if (marker !== undefined && !buffer.subarray(start, end).some((id) => frames[id].isOwn)) {
        buffer[--start] = marker;
        if (start + 1 < end && buffer[start + 1] === endpoint?.id) buffer.set([endpoint.id, marker], start);
      }
      const stack = buffer.subarray(start, end);
      const type = frames[stack.at(-1)]?.kind === "type" ? frames[stack.at(-1)].name : undefined;
      const [method, line, work, innermost, itsLine] = charges[index].map((word) => words[word]);
      const any = ownCodeOnly ? { method: frames[stack.at(type ? -2 : -1)]?.method } : { method: innermost, line: itsLine };
      const own = { method, line, work };
      const bar = this.data.bars?.[index];
      return { stack, endpoint: endpoint?.name, type, own, any, thread, bar, heap, value, count, variance, errors };
    });
  }

  // A recording also holds frames that were named and then left out, such as the runtime's own.
  framesInUse(samples) {
    const isUsed = new Uint8Array(this.frames.length);
    for (const { stack } of samples) for (let i = 0; i < stack.length; i++) isUsed[stack[i]] = 1;
    return this.frames.filter((frame) => isUsed[frame.id]);
  }

  // One row for each endpoint or type.
  rows(samples, grouping) {
    const rows = new Map();
    for (const sample of samples) {
      const name = sample[grouping];
      if (name !== undefined) entryOf(rows, name, () => ({ name, kind: grouping, sum: this.newSum() })).sum.add(sample);
    }
    return [...rows.values()];
  }

  // One row for each method in the stacks, with its lines. `scope` is "own" or "any".
  methodRows(samples, scope) {
    const rows = new Map();
    const rowOf = (name) => entryOf(rows, name, () => ({
      name, kind: this.kindsOfMethods.get(name), sum: this.newSum(), withCallees: this.newSum(), lines: new Map(),
    }));
    const ofFrames = [];
    const countOnce = (row, sample) => {
      if (row.countedFor !== sample) row.withCallees.add(sample);
      row.countedFor = sample;
    };
    for (const sample of samples) {
      const { method, line = "", work = "" } = sample[scope];
      if (method) {
        const row = rowOf(method);
        row.sum.add(sample);
        countOnce(row, sample);
        const { sum, works } = entryOf(row.lines, line, () => ({ name: line, sum: this.newSum(), works: new Map() }));
        sum.add(sample);
        works.set(work, (works.get(work) ?? 0) + sample.value);
      }
      for (const id of sample.stack) {
        const frame = this.frames[id];
        if (frame.kind === "type" || frame.kind === "endpoint") continue;
        ofFrames[id] ??= rowOf(frame.method);
        // Generated code is the user's only where it pays.
        if (scope === "any" || frame.kind !== "dynamic") countOnce(ofFrames[id], sample);
      }
    }
    return [...rows.values()];
  }

  // The samples that the method pays for; if there are none, those that it is in.
  samplesOfMethod(samples, scope, method, line) {
    const paid = samples.filter((sample) => sample[scope].method === method && (line === undefined || sample[scope].line === line));
    if (paid.length > 0 || line !== undefined) return paid;
    const isOfMethod = Uint8Array.from(this.frames, (frame) => Number(frame.method === method));
    return samples.filter((sample) => hasMatch(sample, isOfMethod));
  }
}

