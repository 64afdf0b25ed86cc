export interface Attended {
  /** `[heads, latent]`. */
  output: Float64Array;
  /** Per head: the size of the logits that compete. Rounding them moves the output in proportion. */
  contest: Float64Array;
}

/** MLA attention of one row in float64. `query` is `[heads, width]`; a key's first `latent` values are its value. */
export function attend(query: Float64Array, keys: Float32Array[], latent: number, scale: number): Attended {
  const [count, width] = [keys.length, keys[0]!.length];
  const heads = query.length / width;
  const weights = new Float64Array(heads * count);
  for (let head = 0; head < heads; head += 4) score(query, head, heads, keys, weights);
  const contest = new Float64Array(heads).map((_, head) =>
    softmax(weights.subarray(head * count, (head + 1) * count), scale),
  );
  const output = new Float64Array(heads * latent);
  for (let head = 0; head < heads; head++)
    mix(weights.subarray(head * count), keys, output.subarray(head * latent, (head + 1) * latent));
  return { output, contest };
}

/** Four heads against two keys at a time, which keeps the sums in registers. Past an edge, the last is repeated. */
function score(query: Float64Array, head: number, heads: number, keys: Float32Array[], logits: Float64Array): void {
  const [count, width] = [keys.length, keys[0]!.length];
  const four = [0, 1, 2, 3].map((step) => Math.min(head + step, heads - 1));
  const [a, b, c, d] = four.map((at) => query.subarray(at * width)) as Four<Float64Array>;
  const [toA, toB, toC, toD] = four.map((at) => at * count) as Four<number>;
  for (let key = 0; key < count; key += 2) {
    const next = Math.min(key + 1, count - 1);
    const one = keys[key]!;
    const two = keys[next]!;
    let a1 = 0;
    let a2 = 0;
    let b1 = 0;
    let b2 = 0;
    let c1 = 0;
    let c2 = 0;
    let d1 = 0;
    let d2 = 0;
    for (let at = 0; at < width; at++) {
      const x = one[at]!;
      const y = two[at]!;
      a1 += a[at]! * x;
      a2 += a[at]! * y;
      b1 += b[at]! * x;
      b2 += b[at]! * y;
      c1 += c[at]! * x;
      c2 += c[at]! * y;
      d1 += d[at]! * x;
      d2 += d[at]! * y;
    }
    logits[toA + key] = a1;
    logits[toA + next] = a2;
    logits[toB + key] = b1;
    logits[toB + next] = b2;
    logits[toC + key] = c1;
    logits[toC + next] = c2;
    logits[toD + key] = d1;
    logits[toD + next] = d2;
  }
}

type Four<Item> = [Item, Item, Item, Item];

/**
 * Turns scores into weights in place, and returns the head's contest. A small weight counts in full: beside an
 * attention sink, whose value is almost zero, it can make the whole output.
 */
function softmax(scores: Float64Array, scale: number): number {
  let [top, total, contest, doubt] = [-Infinity, 0, 0, 0];
  for (const value of scores) top = Math.max(top, value * scale);
  for (const value of scores) total += Math.exp(value * scale - top);
  for (let at = 0; at < scores.length; at++) {
    const logit = scores[at]! * scale;
    const weight = Math.exp(logit - top) / total;
    scores[at] = weight;
    contest += weight * (1 - weight) * logit * logit;
    doubt += weight * (1 - weight);
  }
  return doubt > 0 ? Math.sqrt(contest / doubt) : 0;
}

/** Adds the weighted keys, four at a time. */
function mix(weights: Float64Array, keys: Float32Array[], sum: Float64Array): void {
  for (let key = 0; key < keys.length; key += 4) {
    const a = keys[key]!;
    const [b = a, c = a, d = a] = [keys[key + 1], keys[key + 2], keys[key + 3]];
    const weight = (step: number) => (key + step < keys.length ? weights[key + step]! : 0);
    const [wa, wb, wc, wd] = [weight(0), weight(1), weight(2), weight(3)];
    for (let at = 0; at < sum.length; at++) sum[at]! += wa * a[at]! + wb * b[at]! + wc * c[at]! + wd * d[at]!;
  }
}

/** Takes each head's latent result to its values, with weights of shape `[heads, values, latent]`. */
export function expand(output: Float64Array, weights: Float64Array, latent: number): Float64Array {
  const values = new Float64Array(weights.length / latent);
  const perHead = values.length / (output.length / latent);
  for (let row = 0; row < values.length; row++) {
    const from = Math.floor(row / perHead) * latent;
    let sum = 0;
    for (let at = 0; at < latent; at++) sum += weights[row * latent + at]! * output[from + at]!;
    values[row] = sum;
  }
  return values;
}
