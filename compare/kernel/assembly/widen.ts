// Each function writes `count` values as f32, and may run up to 7 values past them.

export function widenBF16(from: usize, to: usize, count: usize): void {
  for (let index: usize = 0; index < count; index += 4)
    v128.store(to + index * 4, i32x4.shl(v128.load16x4_u(from + index * 2), 16));
}

/** No step handles a subnormal f32, which would stall some processors. */
export function widenF16(from: usize, to: usize, count: usize): void {
  const zero = i16x8.splat(0);
  const magnitudeMask = i16x8.splat(0x7fff);
  const lastFinite = i16x8.splat(0x7bff);
  const rebias = i16x8.splat((127 - 15) << 7);
  const fullExponent = i16x8.splat(0x7f80);
  const smallestNormal = i32x4.splat((128 - 15) << 23);
  let index: usize = 0;
  do {
    const code = v128.load(from + index * 2);
    const magnitude = v128.and(code, magnitudeMask);
    const low = i16x8.shl(code, 13);
    const high = i16x8.add(i16x8.shr_u(magnitude, 3), rebias);
    const top = v128.or(v128.xor(code, magnitude), v128.and(i16x8.gt_s(magnitude, lastFinite), fullExponent));
    const first = withSubnormals(v128.shuffle<u16>(low, high, 0, 8, 1, 9, 2, 10, 3, 11), smallestNormal);
    const second = withSubnormals(v128.shuffle<u16>(low, high, 4, 12, 5, 13, 6, 14, 7, 15), smallestNormal);
    v128.store(to + index * 4, v128.or(first, v128.shuffle<u16>(zero, top, 0, 8, 1, 9, 2, 10, 3, 11)));
    v128.store(to + index * 4, v128.or(second, v128.shuffle<u16>(zero, top, 4, 12, 5, 13, 6, 14, 7, 15)), 16);
    index += 8;
  } while (index < count);
}

/** A subnormal code was given a leading one that it lacks. Only for those is the corrected value the smaller. */
function withSubnormals(normal: v128, smallestNormal: v128): v128 {
  return f32x4.pmin(normal, f32x4.sub(f32x4.add(normal, normal), smallestNormal));
}

/** Values of one byte, by a table of all 256 as f32. */
export function lookUp(from: usize, to: usize, count: usize, table: usize): void {
  for (const end = from + count; from < end; from++, to += 4)
    store<u32>(to, load<u32>(table + 4 * <usize>load<u8>(from)));
}
