import { digitAt, quote } from "../../../harness/assembly/json";

/** The number at `at`, quoted or not, less `origin`; NaN if there is none. */
export function numberAt(at: usize, origin: i64): f64 {
  if (load<u8>(at) === quote) at++;
  const sign: i64 = load<u8>(at) === 0x2d ? -1 : 1;
  if (sign < 0) at++;
  const first = at;
  let whole: i64 = 0;
  for (; digitAt(at) < 10; at++) whole = whole * 10 + digitAt(at);
  if (at === first || at - first > 18) return NaN;
  let numerator: f64 = 0;
  let denominator: f64 = 1;
  if (load<u8>(at) === 0x2e)
    for (at++; digitAt(at) < 10; at++) {
      numerator = numerator * 10 + digitAt(at);
      denominator *= 10;
    }
  const fraction = (<f64>sign * numerator) / denominator;
  // Near 1.7e15 a double resolves only 0.25 µs, so the origin comes off before the decimals go on.
  if ((load<u8>(at) | 0x20) !== 0x65) return <f64>(sign * whole - origin) + fraction;
  return (<f64>(sign * whole) + fraction) * 10 ** numberAt(at + (load<u8>(at, 1) === 0x2b ? 2 : 1), 0) - <f64>origin;
}
