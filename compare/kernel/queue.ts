/** First in, first out. `Array.shift` would take quadratic time on long queues. */
export class Queue<Item> {
  #arriving: Item[] = [];
  #leaving: Item[] = [];

  push(item: Item): void {
    this.#arriving.push(item);
  }

  shift(): Item | undefined {
    if (this.#leaving.length === 0) this.#leaving = this.#arriving.splice(0).reverse();
    return this.#leaving.pop();
  }
}
