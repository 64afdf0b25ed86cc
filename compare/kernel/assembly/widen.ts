// Each function writes `count` values as f32, and may run up to three values past them.

export function widenBF16(from: usize, to: usize, count: usize): void {
  for (let index: usize = 0; index < count; index += 4)
    v128.store(to + index * 4, i32x4.shl(v128.load16x4_u(from + index * 2), 16));
}

/** Subnormals go through an integer conversion: multiplying subnormal floats stalls some processors. */
function widen<Code>(from: usize, to: usize, count: usize, mantissaBits: i32, lastFinite: i32): void {
  const magnitudeBits = <i32>sizeof<Code>() * 8 - 1;
  const bias = (1 << (magnitudeBits - mantissaBits - 1)) - 1;
  const magnitudeMask = i32x4.splat((1 << magnitudeBits) - 1);
  const rebias = i32x4.splat((127 - bias) << 23);
  const subnormalUnit = i32x4.splat((128 - bias - mantissaBits) << 23);
  const firstNormal = i32x4.splat(1 << mantissaBits);
  const finiteLimit = i32x4.splat(lastFinite);
  for (let index: usize = 0; index < count; index += 4) {
    const at = from + index * sizeof<Code>();
    const code = sizeof<Code>() === 2 ? v128.load16x4_u(at) : i32x4.extend_low_i16x8_u(v128.load8x8_u(at));
    const magnitude = v128.and(code, magnitudeMask);
    const normal = i32x4.add(i32x4.shl(magnitude, 23 - mantissaBits), rebias);
    const subnormal = f32x4.mul(f32x4.convert_i32x4_s(magnitude), subnormalUnit);
    const value = v128.bitselect(subnormal, normal, i32x4.gt_s(firstNormal, magnitude));
    const fullExponent = i32x4.shl(i32x4.shr_u(i32x4.gt_s(magnitude, finiteLimit), 24), 23);
    const sign = i32x4.shl(v128.xor(code, magnitude), 31 - magnitudeBits);
    v128.store(to + index * 4, v128.or(value, v128.or(fullExponent, sign)));
  }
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
