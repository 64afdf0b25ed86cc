import { Side, size, valueAt } from "./join";

/** Float32 logprobs cannot show that less mass than this is left. */
export const leastMass: f64 = 1e-6;
/** Keeps sums of probabilities finite and above zero, whatever a file holds. */
const reach: f64 = 300;
/** Adding this rounds to a whole number, which the low bits then hold. */
const rounder: f64 = 6755399441055744;

const perOctave = 64;
const powers = memory.data(8 * perOctave, 8);
for (let index = 0; index < perOctave; index++) store<f64>(powers + 8 * index, 2 ** (<f64>index / perOctave));

export function massOf(logprob: f64): f64 {
  return Math.exp(max(-reach, min(logprob, reach)));
}

/** Gives each token that the side lists its mass, and the side a cut where its list shows none. */
export function weigh(side: Side): void {
  const logprobs = side.logprobs;
  const masses = side.masses;
  let total: f64 = 0;
  // This is `massOf` to its last bits, in a third of the time: a tabled power of two times a short series.
  for (let index = 0; index < size; index++) {
    let logprob = valueAt(logprobs, index);
    if (logprob === -Infinity) continue;
    if (abs(logprob) > reach) logprob = copysign(reach, logprob);
    const rounded = logprob * (perOctave / Math.LN2) + rounder;
    const steps = rounded - rounder;
    // The logarithm of two comes in two parts, so that the first product is exact.
    const x = logprob - steps * (0.6931471803691238 / perOctave) - steps * (1.9082149292705877e-10 / perOctave);
    const whole = <i32>reinterpret<i64>(rounded);
    const power = reinterpret<f64>(load<i64>(powers + 8 * (whole & (perOctave - 1))) + ((<i64>(whole >> 6)) << 52));
    const square = x * x;
    const mass = power + power * (x + square * (0.5 + x * (1.0 / 6) + square * (1.0 / 24 + x * (1.0 / 120))));
    store<f64>(masses + 8 * index, mass);
    total += mass;
  }
  if (side.cut < Infinity) return;
  // More than all the mass: these are raw logits, which bound nothing.
  side.cut = total > 1.01 ? Infinity : Math.log(side.size === 0 ? leastMass : max(1 - total, leastMass));
}
