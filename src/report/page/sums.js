// What the samples of a row or a box add up to.

const LARGE_HEAP = 1;
const PINNED_HEAP = 2;
// In a comparison, each recording is one thread.
const BEFORE_THREAD = 1;

class Sum {
  value = 0;
  count = 0;
  variance = 0;
  errors; // Sixteen draws of the sampling error, which add up; as ErrorDraws in profile/amount.h.
  large = 0;
  pinned = 0;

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
  }

  get margin() {
    const ofDraws = this.errors?.reduce((sum, error) => sum + error * error / this.errors.length, 0) ?? 0;
    return Math.sqrt(1.96 ** 2 * this.variance + 2.12 ** 2 * ofDraws);
  }
}

class Difference {
  value = 0; // Before plus after.
  earlier = new Sum();
  later = new Sum();

  add(sample) {
    this.value += sample.value;
    (sample.thread === BEFORE_THREAD ? this.earlier : this.later).add(sample);
  }

  get before() {
    return this.earlier.value;
  }

  get after() {
    return this.later.value;
  }

  get change() {
    // Equal sums taken in different orders differ in their last bits.
    return Math.abs(this.after - this.before) < this.before * 1e-9 ? 0 : this.after - this.before;
  }

  get margin() {
    return Math.hypot(this.earlier.margin, this.later.margin);
  }
}

