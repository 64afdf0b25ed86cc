/** Complete events of one kind, column by column. Times are µs from an origin of the file's own. */
export class Events {
  length = 0;
  start = new Float64Array(1024);
  duration = new Float64Array(1024);
  /** Ties a GPU event to the call that launched it; negative where there is none. */
  correlation = new Int32Array(1024);
  /** The rest are numbers of texts: see `Trace.text`. */
  name = new Uint32Array(1024);
  category = new Uint32Array(1024);
  process = new Uint32Array(1024);
  thread = new Uint32Array(1024);

  /** Takes name, category, process and thread from `texts`, starting at `at`. */
  add(start: number, duration: number, correlation: number, texts: Uint32Array, at: number): void {
    if (this.length === this.start.length) this.grow();
    const index = this.length++;
    this.start[index] = start;
    this.duration[index] = duration;
    this.correlation[index] = correlation >= 0 ? correlation & 0x7fffffff : -1;
    this.name[index] = texts[at]!;
    this.category[index] = texts[at + 1]!;
    this.process[index] = texts[at + 2]!;
    this.thread[index] = texts[at + 3]!;
  }

  end(index: number): number {
    return this.start[index]! + this.duration[index]!;
  }

  /** The indices of the events whose name passes `test`, which is asked once for each name. */
  named(text: (id: number) => string, test: (name: string) => boolean): number[] {
    const passes: boolean[] = [];
    const found: number[] = [];
    for (let index = 0; index < this.length; index++) {
      const name = this.name[index]!;
      passes[name] ??= test(text(name));
      if (passes[name]) found.push(index);
    }
    return found;
  }

  /** Puts events in time order, less those that lie inside another of them on the same thread. */
  outermost(indices: number[]): number[] {
    const openUntil = new Map<string, number>();
    return indices
      .toSorted((a, b) => this.start[a]! - this.start[b]! || this.duration[b]! - this.duration[a]!)
      .filter((index) => {
        const thread = `${this.process[index]} ${this.thread[index]}`;
        if (this.end(index) <= (openUntil.get(thread) ?? -Infinity)) return false;
        openUntil.set(thread, this.end(index));
        return true;
      });
  }

  totalUs(indices: number[]): number {
    return indices.reduce((sum, index) => sum + this.duration[index]!, 0);
  }

  private grow(): void {
    // Pages that are never written take no memory, so a few large steps cost less than the leavings of many small ones.
    const capacity = this.length * (this.length < 2 ** 25 ? 32 : 2);
    for (const name of ["start", "duration", "correlation", "name", "category", "process", "thread"] as const) {
      const column = Reflect.construct(this[name].constructor, [capacity]);
      column.set(this[name]);
      this[name] = column;
    }
  }
}
