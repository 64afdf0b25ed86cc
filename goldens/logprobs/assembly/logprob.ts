// Reads a number to the very double that JSON.parse gives, so that a file and a stored run of it are identical.
import { digitAt, fail } from "../../../harness/assembly/json";

/** The first 64 bits of ten to this power. */
declare function leadingBits(power: i32): u64;
declare function parseSlowly(start: usize, end: usize): f64;

const leastPower = -80;
const powers = memory.data(8 * (1 - leastPower), 8);
for (let power = 0; power >= leastPower; power--) store<u64>(powers - 8 * power, leadingBits(power));

/** One more digit after this many might not fit in 64 bits. */
const mostDigits: u64 = 1800000000000000000;
const minus: u8 = 0x2d;

/** What `readLogprob` read last. */
export let logprob: f64 = 0;

export function readLogprob(start: usize): usize {
  const negative = load<u8>(start) === minus;
  let at = start;
  if (negative) at++;
  let digits = <u64>digitAt(at);
  if (digits >= 10) return readLiteral(start, at);
  at++;
  if (digits !== 0) for (; digitAt(at) < 10 && digits < mostDigits; at++) digits = digits * 10 + digitAt(at);
  let power = 0;
  if (load<u8>(at) === 0x2e && digitAt(at + 1) < 10) {
    at++;
    if (digits < 1000) {
      // Taking 16 places at once, with zeros after the last, spares a branch that is hard to predict.
      const places = i8x16.sub(v128.load(at), i8x16.splat(0x30));
      const length = ctz(~i8x16.bitmask(i8x16.lt_u(places, i8x16.splat(10))));
      digits = digits * 10000000000000000 + wholeOf(places, length);
      power = -16;
      at += length;
    }
    for (; digitAt(at) < 10 && digits < mostDigits; at++, power--) digits = digits * 10 + digitAt(at);
  }
  const tooLong = digits >= mostDigits && digitAt(at) < 10;
  if (tooLong) while (digitAt(at) < 10) at++;
  if ((load<u8>(at) | 0x20) === 0x65) {
    const sign = load<u8>(at, 1);
    at += sign === minus || sign === 0x2b ? 2 : 1;
    if (digitAt(at) >= 10) return fail(at);
    let exponent = 0;
    for (; digitAt(at) < 10 && exponent < 1000; at++) exponent = exponent * 10 + digitAt(at);
    power += sign === minus ? -exponent : exponent;
  }
  const size = tooLong || power < leastPower || power > 0 ? -1 : nearestDouble(digits, power);
  if (size < 0) logprob = parseSlowly(start, at);
  else logprob = negative ? -size : size;
  return at;
}

/** Python writes NaN and Infinity bare. Other writers put null for NaN. */
function readLiteral(start: usize, afterSign: usize): usize {
  if (load<u64>(afterSign) === 0x7974696e69666e49 /* Infinity */) {
    logprob = afterSign === start ? Infinity : -Infinity;
    return afterSign + 8;
  }
  logprob = NaN;
  if (load<u32>(start) === 0x6c6c756e /* null */) return start + 4;
  return load<u32>(start) << 8 === 0x4e614e00 /* NaN */ ? start + 3 : fail(start);
}

/** The first `length` of 16 decimal places, as a whole number of the last place. */
function wholeOf(places: v128, length: i32): u64 {
  const kept = i8x16.lt_s(i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), i8x16.splat(<i8>length));
  const twos = i16x8.shr_u(i16x8.mul(v128.and(places, kept), i16x8.splat(10 * 256 + 1)), 8);
  const fours = i32x4.dot_i16x8_s(twos, i32x4.splat(100 + (1 << 16)));
  const eights = i32x4.dot_i16x8_s(i16x8.narrow_i32x4_u(fours, fours), i32x4.splat(10000 + (1 << 16)));
  return <u64>i32x4.extract_lane(eights, 0) * 100000000 + <u64>i32x4.extract_lane(eights, 1);
}

/** Negative where the product lies too close to the middle between two doubles to tell which is nearer. */
function nearestDouble(digits: u64, power: i32): f64 {
  if (digits === 0) return 0;
  const zeros = clz(digits);
  const a = digits << zeros;
  const b = load<u64>(powers - 8 * power);
  // The upper half of the product, which the dropped bits of `b` and of the lower half leave short by less than 4.
  const upper = (a >> 32) * (b >> 32) + (((a >> 32) * <u32>b) >> 32) + ((<u64>(<u32>a) * (b >> 32)) >> 32);
  const dropped = 10 + (upper >> 63);
  const half = (<u64>1) << (dropped - 1);
  if (half - (upper & (2 * half - 1)) <= 4) return -1;
  const mantissa = ((upper >> (dropped - 1)) + 1) >> 1;
  // 217706 / 65536 is the binary logarithm of ten. The mantissa's leading bit adds one to the exponent.
  const exponent = <u64>(((217706 * power) >> 16) + 1023 + 52) + dropped - zeros;
  return reinterpret<f64>((exponent << 52) + mantissa);
}
