// Every threshold that a verdict on blocks and tensors rests on. `docs/method.md` shows how they combine.
import type { Precision } from "../../goldens/stored/manifest.ts";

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
  /** The most that weights rounded anew to 8 bits explain. Healthy ones reach 0.6 and 0.35. */
  weights: { attention: 0.7, feedForward: 0.5, least: 0.04 },
  /** Groups of 4-bit weights lose about four times what fp8 does. */
  fourBits: 4.5,
  /** Above this share, and above the floor, noise is that of 8 bits. That of bfloat16 is a third of it. */
  coarseNoise: 0.18,
  /** It is that only where less than this much of it repeats. What a fault adds to the noise is less than what repeats. */
  pureNoise: 0.7,
  /** Layers' noise is in step with their response, within a factor of two. So many times the median is lost precision. */
  unlikeOthers: 3,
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
  /** A block with no copies is held against so many of the nearest layers. */
  peers: 8,
};

/** For the errors of rows in one run. */
export const rows = {
  /** Healthy levels differ by up to this factor between layers, and between one healthy port and another. */
  headroom: { typical: 3, worst: 4 },
  /** Times the noise of a block's copies. Healthy blocks reach 1, or 1.2 in attention, and healthy feed-forward rows 4. */
  overCopies: { group: 2, attentionGroup: 3, row: 8 },
  /** One row's limit is at least this many times a group's. Attention's errors have a long tail. */
  rowFactor: { plain: 1.25, longTail: 2.5 },
  /** In most healthy attention blocks the worst row is under six times the worst tenth. */
  tailFactor: 10,
  /** Fewer rows have no worst tenth. */
  fewestForTail: 20,
  /** The tail falls off as a power, so about one healthy row in 10,000 is beyond the row limit, by up to this factor. */
  rare: { factor: 2.5, rows: 2, amongFew: 1 / 100, amongMany: 1 / 2000 },
  /** A row whose gain is this much of its error was only scaled, which no softmax does. */
  onlyScaled: 0.9,
  /** A column must pass so many row limits, and so many times the median column. */
  column: { rowLimits: 2, medians: 8 },
  /** Past what 8-bit kernels explain, a control widens a limit only to so many times its own noise. */
  pastCeiling: 1.5,
  /** In a finer golden than bfloat16, a shaken input stands for the first rounding alone, and moves rows so many times less. */
  innerRoundings: { typical: 3, worst: 6 },
  /** The residual stream is rounded at every block, so the limit of arrivals grows with the root of depth past this layer. */
  deepFrom: 16,
  /** Prefill may not read an 8-bit cache, so its noise counts from decode rows alone. This makes a limit of one rounding. */
  cacheNoise: roundoff["8-bit"] / 3,
  /** Among a million sketched rows, some estimate is too high by this over its number of projections. */
  sketchExcess: 4,
  /** Rounded weights are the same for every row, so this part of the noise does not average out of a gain. */
  noiseInGain: 1 / 4,
  /** Rows that read the same keys share their rounding. In healthy copies, 16 such rows' gain scatters by a fifth of the noise. */
  keysInGain: 1 / 2,
  /** Where a few values make up a row, its gain scatters by up to so many times the noise. */
  gainScatter: 1.5,
  /** So that no one row carries its group, errors count from this part of the limit, and gains up to so many limits. */
  clip: { error: 1 / 4, gain: 2.5 },
};

/** For blocks whose input was not pinned. */
export const drift = {
  /** How much a healthy block can magnify an error in its input: in many rows together, in one, and a gain, which a gate squares. */
  magnification: { shared: 3, alone: 16, gain: 2 },
  /** Such a row is worth this much as evidence, since its allowance is a rough guess. */
  worth: 1 / 4,
  /** With fewer rows, drift can scale them all one way. */
  fewestRows: 4,
};

export const routing = {
  /** A row whose routing a smaller nudge of its logits can change is a near-tie. */
  nearTie: 2 * roundoff.bfloat16,
  /** No rounding of logits or scores crosses a margin this wide. */
  clearMargin: 8 * roundoff.bfloat16,
  /** The share of rows that near-ties send to other experts: always allowed, and the most even among 256 experts. */
  least: 0.05,
  most: 0.3,
  /** A share may be so many times that of the golden's rounding pass, a control or the median peer. So may a selection's. */
  headroom: 2.5,
  /** Chance is allowed so many standard deviations, and so many rows more. */
  chance: { deviations: 4, rows: 2 },
  /** Layers differ in how close their scores lie, but not by this factor, or from this share on. */
  unlikePeers: { factor: 5, least: 0.01 },
  /** A race reroutes most rows of one engine step. Near-ties reach twice their share in so many positions, or a few inputs. */
  race: { positions: 64, factor: 2, fewestInputs: 8 },
  /** Scores that move by a share `e` reroute at most about this many times `e` of the rows. */
  tieDensity: 100,
  /** Weights that agree this well went through the same roundings. */
  sameWeights: 1e-4,
  /** Few rows may not show a rare rounding, so a fault must stand out from this share, and from so many times its peers'. */
  despiteScores: { least: 0.005, peers: 4 },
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
  gross: { limits: 2, tail: 4, most: 0.5 },
  /** A row whose selection differs is worth this much as evidence. */
  worth: 1 / 16,
  /** Swapping m of k tokens moves a typical row by √(2m)/k of a value, and one row by up to 8/√k. This is the headroom. */
  swap: { shared: 4, alone: 32, mostShare: 0.1 },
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
