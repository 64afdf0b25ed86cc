export interface Offer {
  /** A planned row is in the bank whatever it reaches. */
  planned: boolean;
  experts: ArrayLike<number> & Iterable<number>;
  /** Whether rounding could send it to another expert. */
  nearTie: boolean;
}

/**
 * Few rows that together reach every expert that any offer reaches. A near-tie is the last resort, because a healthy
 * port may route it elsewhere, and its expert would then go unchecked.
 */
export function coverExperts<Row extends Offer>(offers: Row[]): Set<Row> {
  const bank = new Set(offers.filter(({ planned }) => planned));
  for (const pool of [offers.filter(({ nearTie }) => !nearTie), offers]) {
    const reached = new Set(pool.filter((row) => bank.has(row)).flatMap(({ experts }) => [...experts]));
    for (;;) {
      let [best, most]: [Row | undefined, number] = [undefined, 0];
      for (const row of pool) {
        let fresh = 0;
        for (const expert of row.experts) if (!reached.has(expert)) fresh++;
        if (fresh > most) [best, most] = [row, fresh];
      }
      if (!best) break;
      bank.add(best);
      for (const expert of best.experts) reached.add(expert);
    }
  }
  return bank;
}
