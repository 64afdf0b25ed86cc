// Each function writes `count` values in the next wider type that holds them all, and may run up to 15 values past them.

export function widenBF16(from: usize, to: usize, count: usize): void {
  for (let index: usize = 0; index < count; index += 4)
    v128.store(to + index * 4, i32x4.shl(v128.load16x4_u(from + index * 2), 16));
}

/** To f32. No step handles a subnormal f32, which would stall some processors. */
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

/** To bf16, whose two bytes are made apart and then interleaved. */
function widenFp8(from: usize, to: usize, count: usize, mantissaBits: i32, lastFinite: i8): void {
  const bias = (1 << (6 - mantissaBits)) - 1;
  // What the bytes of the subnormal codes lack, by code. A swizzle gives 0 from code 16 on.
  for (let code = 0; code < 16; code++) {
    const asNormal = (code << (7 - mantissaBits)) + ((127 - bias) << 7);
    const value = <f32>code * reinterpret<f32>((128 - bias - mantissaBits) << 23);
    const bits = code >> mantissaBits === 0 ? reinterpret<i32>(value) >> 16 : asNormal;
    store<u8>(to + code, bits - asNormal);
    store<u8>(to + code, (bits >> 8) - (asNormal >> 8), 16);
  }
  const lowFixes = v128.load(to);
  const highFixes = v128.load(to, 16);
  const magnitudeMask = i8x16.splat(0x7f);
  const lowMask = i8x16.splat(<i8>((<i32>0xff) << (7 - mantissaBits)));
  const highMask = i8x16.splat(<i8>(((<i32>1) << (6 - mantissaBits)) - 1));
  const rebias = i8x16.splat(<i8>((127 - bias) >> 1));
  const finiteLimit = i8x16.splat(lastFinite);
  let index: usize = 0;
  do {
    const code = v128.load(from + index);
    const magnitude = v128.and(code, magnitudeMask);
    const special = i8x16.gt_s(magnitude, finiteLimit);
    const lowBits = v128.and(i16x8.shl(code, 7 - mantissaBits), lowMask);
    const highBits = i8x16.add(v128.and(i16x8.shr_u(code, mantissaBits + 1), highMask), rebias);
    const low = v128.or(i8x16.add(lowBits, i8x16.swizzle(lowFixes, magnitude)), v128.andnot(special, magnitudeMask));
    const unsigned = v128.or(i8x16.add(highBits, i8x16.swizzle(highFixes, magnitude)), special);
    const high = v128.bitselect(unsigned, code, magnitudeMask);
    v128.store(to + index * 2, v128.shuffle<u8>(low, high, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
    v128.store(
      to + index * 2,
      v128.shuffle<u8>(low, high, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31),
      16,
    );
    index += 16;
  } while (index < count);
}

export function widenF8_E4M3(from: usize, to: usize, count: usize): void {
  inline.always(widenFp8(from, to, count, 3, 0x7e));
}

export function widenF8_E5M2(from: usize, to: usize, count: usize): void {
  inline.always(widenFp8(from, to, count, 2, 0x7b));
}

/** To f32. */
function widenIntegers<T>(from: usize, to: usize, count: usize): void {
  for (let index: usize = 0; index < count; index += 8) {
    const at = from + index * sizeof<T>();
    const shorts = sizeof<T>() === 2 ? v128.load(at) : isSigned<T>() ? v128.load8x8_s(at) : v128.load8x8_u(at);
    const first = isSigned<T>() ? i32x4.extend_low_i16x8_s(shorts) : i32x4.extend_low_i16x8_u(shorts);
    const second = isSigned<T>() ? i32x4.extend_high_i16x8_s(shorts) : i32x4.extend_high_i16x8_u(shorts);
    v128.store(to + index * 4, f32x4.convert_i32x4_s(first));
    v128.store(to + index * 4, f32x4.convert_i32x4_s(second), 16);
  }
}

export function widenI8(from: usize, to: usize, count: usize): void {
  widenIntegers<i8>(from, to, count);
}

export function widenU8(from: usize, to: usize, count: usize): void {
  widenIntegers<u8>(from, to, count);
}

export function widenI16(from: usize, to: usize, count: usize): void {
  widenIntegers<i16>(from, to, count);
}

export function widenU16(from: usize, to: usize, count: usize): void {
  widenIntegers<u16>(from, to, count);
}
