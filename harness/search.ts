/** The index of the last item whose start is at most `value`, or else 0. The starts rise. */
export function lastStartingBy<Item>(items: readonly Item[], value: number, startOf: (item: Item) => number): number {
  let [low, high] = [0, items.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (startOf(items[middle]!) <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}
