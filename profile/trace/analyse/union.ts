import type { Events } from "../read/events.ts";

/** The time that some events cover. They must be added in the order of their starts. */
export class Union {
  count = 0;
  start = 0;
  end = 0;
  busyUs = 0;
  /** The sum of their durations, which is more than `busyUs` where they overlap. */
  totalUs = 0;

  static of(events: Events, indices: Iterable<number>): Union {
    const union = new Union();
    for (const index of indices) union.add(events, index);
    return union;
  }

  get spanUs(): number {
    return this.end - this.start;
  }

  add(events: Events, index: number): void {
    const start = events.start[index]!;
    const end = events.end(index);
    if (this.count++ === 0) this.start = this.end = start;
    this.busyUs += Math.max(0, end - Math.max(start, this.end));
    this.totalUs += events.duration[index]!;
    this.end = Math.max(this.end, end);
  }
}
