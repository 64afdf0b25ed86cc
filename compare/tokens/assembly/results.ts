/** In the order of `measureNames` in ../steps.ts, which says what each means. */
@unmanaged
class Results {
  kl: f64 = 0;
  error: f64 = 0;
  gain: f64 = 0;
  correlation: f64 = 0;
  shift: f64 = 0;
  largest: f64 = 0;
  largestSlot: f64 = 0;
  weighted: f64 = 0;
  weightedSlot: f64 = 0;
  spacing: f64 = 0;
  goldenListed: f64 = 0;
  candidateListed: f64 = 0;
  shared: f64 = 0;
  lead: f64 = 0;
  scatter: f64 = 0;
  lost: f64 = 0;
  lostByNoise: f64 = 0;
  lostHeight: f64 = 0;
  goldenMismatch: f64 = 0;
  candidateMismatch: f64 = 0;
}

export const results = new Results();
