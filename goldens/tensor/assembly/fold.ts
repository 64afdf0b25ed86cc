/**
 * Adds to each 16 bytes at `to` those that lie 145, 183, 211 and 300 times as many before their place in `from`.
 * CRC-32's polynomial divides x^300 + x^155 + x^117 + x^89 + 1 and its squares, so a value that is moved that way leaves
 * the checksum as it was.
 */
export function fold(from: usize, to: usize, bytes: usize): void {
  let oldest = from - 16 * 300;
  for (const end = to + bytes; to < end; to += 16, oldest += 16) {
    const far = v128.xor(v128.load(oldest), v128.load(oldest, 16 * 89));
    const near = v128.xor(v128.load(oldest, 16 * 117), v128.load(oldest, 16 * 155));
    v128.store(to, v128.xor(v128.load(to), v128.xor(far, near)));
  }
}
