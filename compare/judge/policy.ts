// Every threshold that a verdict rests on. `docs/method.md` shows how they combine.
import type { Precision } from "../../goldens/run-folder/manifest.ts";

/** The largest relative error of one rounding. */
export const roundoff: Record<Precision, number> = {
  float32: 2 ** -24,
  float16: 2 ** -11,
  bfloat16: 2 ** -8,
  "8-bit": 2 ** -4,
  "4-bit": 2 ** -2,
};

/** The typical error that a block's few roundings, on two sides, can add up to. */
export const formatLimit: Record<Precision, number> = {
  // TF32 matrix products, and the float16 of sketches, are far coarser than float32 itself.
  float32: 2 * roundoff.float16,
  float16: 8 * roundoff.float16,
  bfloat16: 4 * roundoff.bfloat16,
  "8-bit": 2 * roundoff["8-bit"],
  "4-bit": 1.25 * roundoff["4-bit"],
};

/** A row or a head that nearly cancels keeps the rounding of a usual one, so it counts as at least this much of that. */
export const leastLength = 1 / 16;

/** What a block's dithered copies are held against. A share is one of the block's response to the dither. */
export const copies = {
  /** The error that may repeat with the same weights. Healthy kernels leave up to 0.7% in all layers together. */
  floor: 0.01,
  /** This share of the noise may survive the dither: values that flush to zero, and a row's largest, which sets its scale. */
  noiseThatRepeats: 0.15,
  /** How far beyond its limit a figure must lie. */
  standardErrors: 4,
  /** Eight copies can agree by chance, so a standard error is at least this much of the noise's square. */
  leastScatter: 0.01,
  /** A row that went to other experts or tokens counts as one with so many times the usual error. */
  clip: 4,
  /** The most noise that 8-bit kernels explain. Healthy ones reach shares of 0.9 and 0.6. */
  noise: { attention: 1.25, feedForward: 0.9, least: roundoff["8-bit"] },
  /** The most that one rounding of the weights to 8 bits explains. Healthy ones reach 0.6 and 0.35. */
  weights: { attention: 0.7, feedForward: 0.5, least: 0.04 },
  /** Groups of 4-bit weights lose about four times what fp8 does. */
  fourBits: 4.5,
  /** Above this share, and above the floor, noise is that of 8 bits. That of bfloat16 is a third of it. */
  coarseNoise: 0.18,
  /** It is that only where less than this much of it repeats. What a fault adds to the noise is less than what repeats. */
  pureNoise: 0.7,
};

/** For layers that are judged together. Readings are squares, with the limit's square as 1. */
export const pooling = {
  /** Fewer cannot outvote a faulty one. */
  fewestLayers: 3,
  /** The most that one layer adds, besides twice its standard error, so that a gross fault does not carry its neighbours. */
  clip: 2,
  /** A layer is as likely to have a shared fault as not at this reading, and faults vary by so much between layers. */
  even: { reading: 0.5, scatter: 0.25 },
  /** In standard errors: the most that one layer says against a shared fault and for it, so that a gap does not split it. */
  score: { least: -3, most: 2 },
  /** In standard errors: what it takes to acquit a layer of a fault that most layers have. */
  acquittal: 1.5,
  /** Layers' noise is in step with their response, within a factor of two. So many times the median is no noise. */
  unlikeOthers: 3,
  /** A layer has a gain that most layers share where its own is this much of theirs. */
  shareOfGain: 1 / 3,
  /** Noise changes with depth, so one run's rows are held against only so many of the nearest layers. */
  nearest: 8,
};

/** The groups of rows that a fault may single out. */
export const groups = {
  /** No kernel's tile is longer. */
  longestPeriod: 256,
  /** Where many rows are off, every period looks suspect, and the group of all rows shows it anyway. */
  mostPeriods: 12,
  /** vLLM's smallest page has 16 rows, and larger ones are made of such. */
  pageBits: 4,
};

/** For the errors of rows in one run. */
export const rows = {
  /** Healthy levels differ by up to this factor between layers, and between one healthy port and another. */
  headroom: { typical: 3, worst: 4 },
  /** Times the noise of 8-bit kernels. Healthy blocks reach 1, or 1.2 in attention, and healthy feed-forward rows 4. */
  overNoise: { group: 2, attentionGroup: 3, row: 8 },
  /** One row's limit is at least this many times a group's. Attention's errors have a long tail. */
  rowFactor: { plain: 1.25, longTail: 2.5 },
  /** In most healthy blocks the worst row is under four times the median, or in attention six times the worst tenth. */
  scatter: { median: 4, tail: 10 },
  /** Fewer rows have no worst tenth. */
  fewestForTail: 20,
  /** The tail falls off as a power, so about one healthy row in 10,000 is beyond the row limit, by up to this factor. */
  rare: { factor: 2.5, rows: 2, amongFew: 1 / 100, amongMany: 1 / 2000 },
  /** Three rows share a bank row by chance once in 576 times. Past its worst tenth, that input is wrong and not just sensitive. */
  oneQuery: { fewest: 3, ofItsRows: 1 / 10 },
  /** A row whose gain is this much of its error was only scaled, which no softmax does. */
  onlyScaled: 0.9,
  /** A column must pass so many row limits, and so many times the median column. */
  column: { rowLimits: 2, medians: 8 },
  /** Past what 8-bit kernels explain, a control widens a limit only to so many times its own noise. */
  pastCeiling: 1.5,
  /** In a finer golden than bfloat16, a rounded input stands for the first rounding alone, and moves rows so many times less. */
  innerRoundings: { typical: 3, worst: 6 },
  /** In format 1, or behind a norm or a factor, the residual stream is rounded at every block. So past this layer, the limit of arrivals grows with the root of depth. */
  deepFrom: 16,
  /** The stream's error fades as the stream grows, so it counts as carried on down to this part of the row limit. */
  stillWrong: 1 / 2,
  /** Rows lie at random unless `most` are wrong, or `ofGroup` of a group that chance would fill once in e to the `surprise`. */
  scattered: { most: 0.8, ofGroup: 0.7, surprise: 14 },
  /** Prefill may not read an 8-bit cache, so its noise counts from decode rows alone. This makes a limit of one rounding. */
  cacheNoise: roundoff["8-bit"] / 3,
  /** Among a million sketched rows, some estimate is too high by this over its number of projections. */
  sketchExcess: 4,
  gain: {
    /** Rounding hardly changes a row's length, so a gain gets this part of the format's limit. */
    ofFormat: 1 / 2,
    /** Rounded weights are the same for every row, so this part of the noise does not average out of a gain. */
    ofNoise: 1 / 4,
    /** Where a few values make up a row, its gain scatters by up to so many times the noise. */
    mostOfNoise: 1.5,
    /** A group is reported for its gain where that stands out so many times more than its error. */
    clearer: 3,
  },
  /** So that no one row carries its group, errors count from this part of the limit, and gains up to so many limits. */
  clip: { error: 1 / 4, gain: 2.5 },
};

/** For blocks whose input was not pinned. */
export const drift = {
  /** How much a healthy block can magnify an error in its input: in many rows together, in one, and a gain, which a gate squares. */
  magnification: { shared: 3, alone: 16, gain: 2 },
  /** Such a row counts this much as evidence, since its allowance is a rough guess. */
  weight: 1 / 4,
  /** A norm is wrong where all rows but the `exceptions` are scaled by more than this part of their drift. Fewer rows can all drift one way. */
  scaled: { ofDrift: 1 / 2, exceptions: 0.1, fewestRows: 4 },
  /** An input with this error is another row altogether. */
  unrelated: 1,
};

/** For what a dump's tensors hold besides their values. */
export const layout = {
  /** Sorting brings any two wide rows of like values close, but not as close as rounding: `sorted`, and `byWidth` over the root of their width. */
  permuted: { error: 0.1, sorted: 0.02, byWidth: 0.5 },
  mask: {
    /** The smallest in use is -100, which softmax turns into 4e-44. */
    smallest: 64,
    /** A mask stands so many times above all else. So does a massive activation, whose value does not repeat. */
    gap: { repeated: 4, alone: 16 },
    /** One that was added to the scores keeps them in its last digits. */
    sameWithin: 0.02,
  },
  /** Picks are cache slots where this share of rows picks a whole small page beyond its own position. */
  slots: { beyond: 8, share: 1 / 4 },
  /** One wrong value stands out among so many, and in a narrower row chance alone makes large errors and gains. */
  narrowestRow: 32,
};

export const routing = {
  /** A row whose routing a smaller nudge of its logits can change is a near-tie. */
  nearTie: 2 * roundoff.bfloat16,
  /** No rounding of logits or scores crosses a margin this wide. */
  clearMargin: 8 * roundoff.bfloat16,
  /** The share of rows that near-ties send to other experts: always allowed, and the most even among 256 experts. */
  least: 0.05,
  most: 0.3,
  /** A share may be so many times that of the golden's rounding pass or a control. So may a selection's. */
  headroom: 2.5,
  /** Chance is allowed so many standard deviations, and so many rows more, but not all rows where that is this `unlikely`. */
  chance: { deviations: 4, rows: 2, unlikely: 1e-3 },
  /** Layers differ in how close their scores lie, but not by this factor, or from this share on. */
  unlikeOthers: { factor: 5, least: 0.01 },
  /** A race reroutes most rows of one engine step. Near-ties reach twice their share in so many positions, or a few inputs. */
  race: { positions: 64, factor: 2, fewestInputs: 8 },
  /** Scores that move by a share `e` reroute at most about this many times `e` of the rows. */
  tieDensity: 100,
  /** Weights that agree this well went through the same roundings. */
  sameWeights: 1e-4,
  /** Few rows may not show a rare rounding, so a fault must stand out from the `least` share. Fewer rows are in doubt where so few are `expected`. */
  despiteScores: { least: 0.005, expected: 0.01 },
  /** A softmax magnifies the rounding of logits, so weights may be this many times further off than a row. */
  weightFactor: 3,
};

export const selection = {
  /** The share of selected tokens that may differ. Healthy ports keep 98% of a top 2,048. Many tied scores make it more. */
  least: 0.03,
  most: 0.2,
  /** A healthy 8-bit indexer changes 1 to 3% of the picks. */
  coarse: 0.06,
  /** One row stands out at twice the limit, and at so many times the share that a twentieth of the rows pass, up to a half. */
  gross: { limits: 2, tail: 4, tailFrom: 0.95, most: 0.5 },
  /** A row whose selection differs counts this much as evidence. */
  weight: 1 / 16,
  /** Wild rows at so many positions of nearby layers look like swapped picks. A fault keeps to one position. */
  wildPositions: 3,
  /** Swapping m of k tokens moves a typical row by √(2m)/k of a value, and one row by up to 8/√k. This is the headroom. */
  swap: { shared: 4, alone: 32, mostShare: 0.1 },
};

/** For the inside of a deep layer. */
export const inside = {
  /**
   * Competing `logits` above this size widen a row's limit. A head is wrong where one row is `lone` limits off, or
   * `share` of its rows, and `fewest`, are over one. An `mha` kernel may round its keys and logits, which gives its
   * errors a long tail, and a third of the rows were chosen for being the worst.
   */
  kernel: {
    mqa: { logits: 16, lone: 4, share: 0.25, fewest: 2 },
    mha: { logits: 4, lone: 8, share: 0.5, fewest: 3 },
  },
  /** In a coarse format, a head is held against so many times the median head, up to the format's limit. */
  overUsual: 3,
  /** The same tests between the two sides, and easier to meet, since they only ask for a closer look. */
  standsOut: { lone: 4, share: 1 / 8, fewest: 2 },
  /** A query or key may be `lone` limits off, and a `few` further, where they mostly cancel. A coarse format always gets `ofCoarse` of its limit. */
  vectors: { lone: 2.5, few: 0.1, ofCoarse: 1 / 4 },
  /** Engines compute the softmax scale in float32 or float64. */
  sameScale: 1e-4,
  /** Two kernels whose distances from float64 are within this factor have one fault. At the next, one is nearer. */
  sharedFault: 1.5,
  nearer: 2,
  /** A block's error can be this many times that of the golden's kernel, and still be the golden's doing. */
  goldensDoing: 3,
  /** Rows that lost this much of their length were cleared, which is not the golden's doing. */
  cleared: 0.99,
};

/** For the indexer of a deep layer. Provenance does not show its format, and in production it has 8 bits, so these allow that. */
export const indexer = {
  /** The median row's error of scores. An fp8 indexer reaches 2.5%, and 4.5% with fp8 projections against another scheme. */
  scores: formatLimit["8-bit"],
  /** How far the median row's scale is from that of all rows. Rounding hardly moves it: 1.1% at most. A missing norm does, by 4% or more. */
  scale: 0.4 * roundoff["8-bit"],
  /** A key may outscore a pick by this much. Kernels may sum the heads in bfloat16, and round a query that was recorded wider. */
  tie: { final: 8 * roundoff.bfloat16, unrounded: formatLimit["8-bit"] },
  /** The median of fewer rows can be that of a few unlucky ones. */
  fewestRows: 6,
};

/** For logprobs, in nats. `docs/logprobs.md` derives the first three. */
export const tokens = {
  /** Logits drift with the root of the roundoff, since a rounding flips routes that often. */
  error: { ofRoot: 8, most: 1 },
  /** The mean that flipped routes leave in healthy runs. */
  kl: 0.2,
  /** A gain or a shift averages out over steps, down to the last rounding of the logits. */
  systematic: { roundings: 2, least: 1e-4, most: 0.02 },
  overControls: rows.headroom.typical,
  /** With fewer steps, their scatter is unknown and one odd step looks systematic. */
  fewestSteps: 8,
  /** Steps of one prompt share their context. This correlation is assumed, and counts as so many prompts of evidence. */
  assumed: { correlation: 0.2, prompts: 4 },
  /** So many median deviations, which are two standard deviations, bound what one step adds to a typical figure. */
  typicalReach: 3,
  /** Logits that correlate less than this are unrelated, and have no gain. */
  related: 0.5,
  /** A lead that so many times a prompt's error can overturn is a near-tie. Files round by the `least`. */
  nearTie: { errors: 3, least: 1e-4 },
  /** One prompt scatters more than the mean of all. */
  promptMultiple: 2,
  /** A flipped route moves one step. It takes a fault to move this many within a window. */
  stretch: { window: 8, wrong: 4, kl: 1, error: 1 },
  /** Healthy runs have a wild step now and then, so each kind is allowed `free` times and once in `every` steps. */
  wild: {
    /** Any two lists have a few `common` tokens. Of the rest, unrelated ones have under this part `shared`. */
    unrelated: { kl: 6, largest: 20, moderateKl: 1, common: 5, shared: 1 / 4, free: 0, every: 1000 },
    farOff: { kl: 2, free: 1, every: 50 },
  },
  /** Logprobs belong to the next or the last step where they fit there so many times better. */
  stepShift: 3,
  /** Fewer tokens do not show how large a step's noise is. */
  fewestTokens: 8,
  /**
   * Healthy runs lose up to 1.25 times as many tokens as their noise predicts, none of them more than 4.3 times that
   * noise above the cut. Replacing half of each list loses 6.5 times as many or more. Within a `tie`, either may be listed.
   */
  lost: { multiple: 2.5, chance: 12, height: 16, leastHeight: 0.05, tie: 1e-3 },
  /** Lists that hold more mass than this, with their rounding, hold raw logits. */
  allMass: 1.01,
  short: {
    /** OpenAI's server gives no more entries, and nor does vLLM's by default. */
    serverCap: 20,
    /** A probability below this is zero in float16, so its logarithm may honestly be minus infinity. */
    underflow: Math.log(2 ** -24),
    /** Tokens that share a text leave at least this part of a list. */
    despiteSharedText: 1 / 2,
    /** This quantile of lengths is a full list's. The longest few may hold the emitted token as one more entry. */
    full: 0.75,
  },
  /** Files may round a token's two logprobs differently. */
  mismatch: 0.01,
  /** A list with less than this part finite was cleared. A sampler's mask does that in the golden too. */
  gutted: 1 / 4,
  /** Rounded logits have gaps that are multiples of the `finest`, `within` float32's error. Fewer tokens can by chance. */
  spacing: { finest: 1 / 64, within: 0.01, fewestTokens: 4 },
  sampler: {
    /** One that rounds logits of 32 to 64 to bfloat16 takes tokens this far apart for tied. */
    tie: 0.25,
    /** Evidence of so many nats arises by sampling once in a thousand runs. */
    beyondChance: 7,
    /** Sampling at a low temperature looks greedy, and still takes a token this far behind now and then. */
    coldDetour: 1,
    /** One step scatters more than a typical one, so a fork may overturn this many times a prompt's logit error. */
    forkMultiple: 2,
  },
  /** An `opening` gets past the words that many answers start with. Another answer must agree for so many `further` tokens. */
  order: { opening: 12, further: 8 },
};
