export type Flags = StaticArray<u8>;
export type Ints = StaticArray<i32>;
export type Floats = StaticArray<f32>;
export type Doubles = StaticArray<f64>;

export function four(values: Floats, at: i32): v128 {
  return v128.load(changetype<usize>(values) + at * 4);
}

export function setFour(values: Floats, at: i32, lanes: v128): void {
  v128.store(changetype<usize>(values) + at * 4, lanes);
}
