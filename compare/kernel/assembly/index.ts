// Exports are named for the dtype that they take. Throughout, `T` is the stored type, with u16 standing for bf16.
import { addCarefully } from "./careful";
import { addColumns, addQuickly } from "./quick";
import { addSketches } from "./sketches";
import { columnRows, width } from "./totals";

export { prepare } from "./totals";
export * from "./widen";

/** Short enough that a sum in f32 is off by less than 1e-5 at worst. */
const longestRun: usize = 1024;

/** Adds `count` values, from element `first` of the rows on, in runs that each lie within one row. */
function addPiece<T>(golden: usize, candidate: usize, first: usize, count: usize): void {
  let row = first / width;
  let column = first % width;
  for (let done: usize = 0; done < count; ) {
    const g = golden + done * sizeof<T>();
    const c = candidate + done * sizeof<T>();
    let run = min(min(count - done, width - column), longestRun);
    const isQuick = (sizeof<T>() === 2 || (sizeof<T>() === 4 && isFloat<T>())) && run >= 8;
    if (isQuick) run &= ~7;
    if (!(isQuick && addQuickly<T>(g, c, run, row))) addCarefully<T>(g, c, run, row, column);
    else if (load<u8>(columnRows + row) !== 0) addColumns<T>(g, c, run, column);
    done += run;
    column += run;
    if (column === width) {
      column = 0;
      row++;
    }
  }
}

export function addBF16(golden: usize, candidate: usize, first: usize, count: usize): void {
  addPiece<u16>(golden, candidate, first, count);
}

export function addF32(golden: usize, candidate: usize, first: usize, count: usize): void {
  addPiece<f32>(golden, candidate, first, count);
}

export function addF64(golden: usize, candidate: usize, first: usize, count: usize): void {
  addPiece<f64>(golden, candidate, first, count);
}

export function addI64(golden: usize, candidate: usize, first: usize, count: usize): void {
  addPiece<i64>(golden, candidate, first, count);
}

export function addU64(golden: usize, candidate: usize, first: usize, count: usize): void {
  addPiece<u64>(golden, candidate, first, count);
}

export function addSketchesF32(golden: usize, candidate: usize, first: usize, count: usize): void {
  addSketches<f32>(golden, candidate, first, count);
}

export function addSketchesF64(golden: usize, candidate: usize, first: usize, count: usize): void {
  addSketches<f64>(golden, candidate, first, count);
}
