// The points at which a split's last segment may start, in columns, so that they are scored two at a time.

/** Starts that stay in the search: so many of the newest, and as many of the best. This keeps time linear. */
const beam = 12;
const room = 3 * beam;
// Each start's index, the running totals up to it, the score of the best split up to it, and its newest score.
const fromColumn = 0;
const sumColumn = 8 * room;
const momentColumn = 16 * room;
const bestColumn = 24 * room;
const scoreColumn = 32 * room;
const starts = memory.data(40 * room, 16);
const spare = memory.data(40 * room, 16);
let open = 0;

export const shortestSlope = 6;
/** Where the last segment of the split that `bestScore` found starts. */
export let bestStart = 0;

export function clearStarts(): void {
  open = 0;
}

export function addStart(from: i32, sum: f64, moment: f64, best: f64): void {
  if (open === room) narrow();
  const start = starts + 8 * open++;
  store<f64>(start, from, fromColumn);
  store<f64>(start, sum, sumColumn);
  store<f64>(start, moment, momentColumn);
  store<f64>(start, best, bestColumn);
}

/** The sum of all squares is the same for every split, so a split is scored by what it explains. */
export function bestScore(to: i32, sumTo: f64, momentTo: f64, slopePenalty: f64): f64 {
  const one = f64x2.splat(1);
  const end = starts + 8 * open;
  for (let pair = starts; pair < end; pair += 16) {
    const count = f64x2.sub(f64x2.splat(to), v128.load(pair, fromColumn));
    const sum = f64x2.sub(f64x2.splat(sumTo), v128.load(pair, sumColumn));
    const middle = f64x2.sub(f64x2.splat(<f64>to - 0.5), f64x2.mul(count, f64x2.splat(0.5)));
    const covariance = f64x2.sub(
      f64x2.sub(f64x2.splat(momentTo), v128.load(pair, momentColumn)),
      f64x2.mul(middle, sum),
    );
    const scatter = f64x2.mul(count, f64x2.sub(f64x2.mul(count, count), one));
    const bySlope = f64x2.div(f64x2.mul(f64x2.mul(covariance, covariance), f64x2.splat(12)), scatter);
    const gain = f64x2.pmax(f64x2.splat(0), f64x2.sub(bySlope, f64x2.splat(slopePenalty)));
    const level = f64x2.add(v128.load(pair, bestColumn), f64x2.div(f64x2.mul(sum, sum), count));
    v128.store(pair, f64x2.add(level, v128.and(gain, f64x2.ge(count, f64x2.splat(shortestSlope)))), scoreColumn);
  }
  let top = -Infinity;
  for (let start = starts; start < end; start += 8) {
    if (load<f64>(start, scoreColumn) <= top) continue;
    top = load<f64>(start, scoreColumn);
    bestStart = <i32>load<f64>(start, fromColumn);
  }
  return top;
}

/** Keeps the best of the older starts, best first, and then the newest. Counting ranks takes no branch; sorting does. */
function narrow(): void {
  memory.copy(spare, starts, 40 * room);
  let taken = 0;
  for (let index = 0; index < room; index++) {
    let place = index - beam;
    if (index < 2 * beam) {
      const score = v128.load64_splat(spare + 8 * index, scoreColumn);
      let ahead = i64x2.splat(0);
      for (let pair = spare; pair < spare + 16 * beam; pair += 16)
        ahead = i64x2.sub(ahead, f64x2.gt(v128.load(pair, scoreColumn), score));
      place = <i32>(i64x2.extract_lane(ahead, 0) + i64x2.extract_lane(ahead, 1));
      // Equal scores keep their order.
      place += ctz(~(taken >> place));
      taken |= 1 << place;
    }
    // The places of the worse half are then overwritten by the newest.
    for (let column = 0; column < scoreColumn; column += 8 * room)
      store<f64>(starts + 8 * place + column, load<f64>(spare + 8 * index + column));
  }
  open = 2 * beam;
}
