// How one recording's sums read: in the tables' columns, in a line of text, and as a box's colour.
class Figures {
  constructor(data, total) {
    this.data = data;
    this.total = total;
    this.hasCounts = data.countHeading !== "" && total.count > 0;
  }

  amount(value) {
    const { unit, perSecond, rateUnit } = this.data;
    if (perSecond && rateUnit) return formatAverage(value, rateUnit);
    return formatValue(value, unit) + (perSecond ? "/s" : "");
  }

  signed(value) {
    return (value > 0 ? "+" : "") + this.amount(value);
  }

  share(value) {
    return formatShare(value, this.total.value);
  }

  // However uncertain the parts are, the whole may have been counted.
  marginOf(sum) {
    if (Math.abs(sum.value - this.total.value) > this.total.value * 1e-9) return sum.margin;
    return this.data.isDiff ? this.data.totalMargin : this.data.isTotalCounted ? 0 : sum.margin;
  }

  isChance(sum) {
    return this.data.isDiff && sum.change !== 0 && Math.abs(sum.change) <= this.marginOf(sum);
  }

  // In a comparison the user's methods go by their totals, which inlining does not change.
  comparedSum(row) {
    return (this.data.isDiff && this.data.hasOwnCode && row.withCallees) || row.sum;
  }

  columnsOf(grouping) {
    const { data } = this;
    const column = (heading, of, format, more) => {
      const key = (row) => of(this.comparedSum(row), row);
      return { heading, key, text: (row) => format(key(row), row), ...more };
    };
    const amount = (value) => this.amount(value);
    const margin = data.isEstimate && column("95% CI", (sum) => this.marginOf(sum), (value) => `±${amount(value)}`,
      { className: "quiet", isMinor: !data.isDiff, title: "The true value is within this of the estimate, 19 times out of 20" });
    if (data.isDiff) {
      return [
        column("before", (sum) => sum.before, amount, { isMinor: data.isEstimate }),
        column("after", (sum) => sum.after, amount, { isMinor: data.isEstimate }),
        column("change", (sum) => sum.change, (value) => this.signed(value)),
        margin,
        column("percent", (sum) => sum.after / sum.before, (_, row) => formatGrowth(this.comparedSum(row)),
          { isMinor: data.isEstimate }),
      ].filter(Boolean);
    }
    const [inclusiveHeading, title] = data.isSnapshot
      ? ["retained", "What the holder points at, together with all that only those objects keep alive"]
      : ["w/callees", "The method's share together with all that it calls"];
    return [
      column(data.valueHeading, (sum) => sum.value, amount),
      margin,
      column("share", (sum) => sum.value, (value) => this.share(value), { className: "share" }),
      grouping === "method" && column(inclusiveHeading, (_, row) => row.withCallees?.value,
        (value) => (value === undefined ? "" : this.share(value)), { className: "quiet", title }),
      this.hasCounts && column(data.countHeading, (sum) => Math.round(sum.count), (count) => formatValue(count, "count"),
        { isMinor: true }),
    ].filter(Boolean);
  }

  #withMargin(text, margin) {
    return margin > 0 ? `${text} ±${this.amount(margin)}` : text;
  }

  brief(sum) {
    const margin = this.marginOf(sum);
    if (!this.data.isDiff) return `${this.#withMargin(this.amount(sum.value), margin)}, ${this.share(sum.value)}`;
    const side = (part) => this.#withMargin(this.amount(part.value), margin > 0 ? part.margin : 0);
    const interval = margin > 0 && sum.before > 0 && sum.after > 0 ? ` ±${formatShare(margin, sum.before)}` : "";
    const remark = this.isChance(sum) ? ", which may be chance" : "";
    return `${side(sum.earlier)} before, ${side(sum.later)} after, ${formatGrowth(sum)}${interval}${remark}`;
  }

  full(sum) {
    if (this.data.isDiff) return this.brief(sum);
    const parts = [this.#withMargin(this.amount(sum.value), this.marginOf(sum)), this.share(sum.value)];
    if (this.hasCounts) parts.push(formatCountOf(sum.count, this.data.countHeading));
    for (const heap of ["large", "pinned"]) if (sum[heap] > 0) parts.push(`${this.amount(sum[heap])} on the ${heap} object heap`);
    return parts.join(" · ");
  }

  // [colour name, opacity]
  paint({ frame, sum }) {
    if (!this.data.isDiff) return [frame.kind, 1];
    if (this.isChance(sum)) return ["marker", 1];
    // The square root makes a change of a tenth easy to see.
    return [sum.change > 0 ? "grew" : "shrank", Math.sqrt(Math.abs(sum.change) / (Math.max(sum.before, sum.after) || 1))];
  }
}

