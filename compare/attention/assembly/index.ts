// A matrix product in float64. Addresses count bytes.

function addTo(at: usize, left: v128, right: v128): void {
  v128.store(at, f64x2.add(v128.load(at), left));
  v128.store(at, f64x2.add(v128.load(at, 16), right), 16);
}

/** Adds `a` times `b` to `sum`. `rows` and `columns` are multiples of 4: a tile of that size keeps its sums in registers. */
export function addProduct(rows: usize, depth: usize, columns: usize, a: usize, b: usize, sum: usize): void {
  const aRow = depth * 8;
  const bRow = columns * 8;
  for (let row: usize = 0; row < rows; row += 4)
    for (let column: usize = 0; column < columns; column += 4) {
      let left0 = f64x2.splat(0);
      let left1 = left0;
      let left2 = left0;
      let left3 = left0;
      let right0 = left0;
      let right1 = left0;
      let right2 = left0;
      let right3 = left0;
      let fromA = a + row * aRow;
      let fromB = b + column * 8;
      const end = fromB + depth * bRow;
      do {
        const left = v128.load(fromB);
        const right = v128.load(fromB, 16);
        let factor = v128.load64_splat(fromA);
        left0 = f64x2.add(left0, f64x2.mul(factor, left));
        right0 = f64x2.add(right0, f64x2.mul(factor, right));
        factor = v128.load64_splat(fromA + aRow);
        left1 = f64x2.add(left1, f64x2.mul(factor, left));
        right1 = f64x2.add(right1, f64x2.mul(factor, right));
        factor = v128.load64_splat(fromA + 2 * aRow);
        left2 = f64x2.add(left2, f64x2.mul(factor, left));
        right2 = f64x2.add(right2, f64x2.mul(factor, right));
        factor = v128.load64_splat(fromA + 3 * aRow);
        left3 = f64x2.add(left3, f64x2.mul(factor, left));
        right3 = f64x2.add(right3, f64x2.mul(factor, right));
        fromA += 8;
        fromB += bRow;
      } while (fromB < end);
      const to = sum + row * bRow + column * 8;
      inline.always(addTo(to, left0, right0));
      inline.always(addTo(to + bRow, left1, right1));
      inline.always(addTo(to + 2 * bRow, left2, right2));
      inline.always(addTo(to + 3 * bRow, left3, right3));
    }
}
