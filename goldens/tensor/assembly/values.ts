// Each function may run up to three values past `count`.

/** Replaces each byte by its 16-bit entry in a table. */
export function lookUp(table: usize, from: usize, to: usize, count: usize): void {
  for (const end = from + count; from < end; from += 4, to += 8) {
    store<u16>(to, load<u16>(table + 2 * <usize>load<u8>(from)));
    store<u16>(to, load<u16>(table + 2 * <usize>load<u8>(from, 1)), 2);
    store<u16>(to, load<u16>(table + 2 * <usize>load<u8>(from, 2)), 4);
    store<u16>(to, load<u16>(table + 2 * <usize>load<u8>(from, 3)), 6);
  }
}

export function addF32(from: usize, sums: usize, count: usize): void {
  for (const end = sums + 4 * count; sums < end; sums += 16, from += 16)
    v128.store(sums, f32x4.add(v128.load(sums), v128.load(from)));
}

export function addBF16(from: usize, sums: usize, count: usize): void {
  for (const end = sums + 4 * count; sums < end; sums += 16, from += 8)
    v128.store(sums, f32x4.add(v128.load(sums), i32x4.shl(v128.load16x4_u(from), 16)));
}

/** From f32, in place: to nearest, and ties to even. The NaNs that sums of bf16 give have no low bits, and stay NaN. */
export function roundToBF16(values: usize, count: usize): void {
  const one = i32x4.splat(1);
  const almostHalf = i32x4.splat(0x7fff);
  for (let index: usize = 0; index < count; index += 4) {
    const words = v128.load(values + 4 * index);
    const odd = v128.and(i32x4.shr_u(words, 16), one);
    const codes = i32x4.shr_u(i32x4.add(words, i32x4.add(almostHalf, odd)), 16);
    v128.store64_lane(values + 2 * index, i16x8.narrow_i32x4_u(codes, codes), 0);
  }
}
