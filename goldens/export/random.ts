/** The top 32 bits of SplitMix64's number at an index, as the probe's `random_bits` gives them. */
export function randomBits(index: number): number {
  let mixed = BigInt.asUintN(64, BigInt(index + 1) * 0x9e3779b97f4a7c15n);
  mixed = BigInt.asUintN(64, (mixed ^ (mixed >> 30n)) * 0xbf58476d1ce4e5b9n);
  mixed = BigInt.asUintN(64, (mixed ^ (mixed >> 27n)) * 0x94d049bb133111ebn);
  return Number(mixed >> 32n);
}
