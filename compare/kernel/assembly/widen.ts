// Each function writes `count` values as f32, and may run up to three values past them.

export function widenBF16(from: usize, to: usize, count: usize): void {
  for (let index: usize = 0; index < count; index += 4)
    v128.store(to + index * 4, i32x4.shl(v128.load16x4_u(from + index * 2), 16));
}

/** No step handles a subnormal f32, which would stall some processors. */
function widen<Code>(from: usize, to: usize, count: usize, mantissaBits: i32, lastFinite: i32): void {
  const magnitudeBits = <i32>sizeof<Code>() * 8 - 1;
  const bias = (1 << (magnitudeBits - mantissaBits - 1)) - 1;
  const magnitudeMask = i32x4.splat((1 << magnitudeBits) - 1);
  const rebias = i32x4.splat((127 - bias) << 23);
  const smallestNormal = i32x4.splat((128 - bias) << 23);
  const infinity = f32x4.splat(Infinity);
  const finiteLimit = i32x4.splat(lastFinite);
  let index: usize = 0;
  do {
    const at = from + index * sizeof<Code>();
    const code = sizeof<Code>() === 2 ? v128.load16x4_u(at) : i32x4.extend_low_i16x8_u(v128.load8x8_u(at));
    const magnitude = v128.and(code, magnitudeMask);
    const normal = i32x4.add(i32x4.shl(magnitude, 23 - mantissaBits), rebias);
    // A subnormal code was just given a leading one that it lacks. Only for those is the corrected value the smaller.
    const value = f32x4.pmin(normal, f32x4.sub(f32x4.add(normal, normal), smallestNormal));
    const fullExponent = v128.and(i32x4.gt_s(magnitude, finiteLimit), infinity);
    const sign = i32x4.shl(v128.xor(code, magnitude), 31 - magnitudeBits);
    v128.store(to + index * 4, v128.or(value, v128.or(fullExponent, sign)));
    index += 4;
  } while (index < count);
}

export function widenF16(from: usize, to: usize, count: usize): void {
  inline.always(widen<u16>(from, to, count, 10, 0x7bff));
}

export function widenF8_E4M3(from: usize, to: usize, count: usize): void {
  inline.always(widen<u8>(from, to, count, 3, 0x7e));
}

export function widenF8_E5M2(from: usize, to: usize, count: usize): void {
  inline.always(widen<u8>(from, to, count, 2, 0x7b));
}
