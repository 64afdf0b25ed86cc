/** What the copies of a block are held against. */
export const copies = {
  /** The error that may repeat. Healthy kernels leave up to 0.7% in all layers together. */
  floor: 0.01,
  /** Some rounding survives a dither: values that flush to zero, and the largest of a row, which sets its scale. */
  noiseThatRepeats: 0.15,
  /** How far beyond its limit a figure must lie. */
  standardErrors: 4,
  /** Eight copies can agree by chance, so a standard error is at least this share of the noise's square. */
  leastScatter: 0.01,
  fewestPooled: 3,
  /** In standard errors: how much evidence it takes to acquit a layer of a fault that most layers have. */
  sharedByAll: 1.5,
  /** Noise that is so many times that of the median layer, for its response, is lost precision. */
  unlikeOthers: 3,
  /** The most noise that 8-bit kernels explain, as a share of a block's response to the dither. Healthy ones reach 0.9 and 0.6. */
  noise: { attention: 1.25, feedForward: 0.9 },
  /** The same for what repeats where weights were rounded anew. */
  weights: { "8-bit": 1, "4-bit": 4 },
  /** Above this share of the response, and above the floor, noise is that of 8 bits. That of bfloat16 is a third of it. */
  coarseNoise: 0.18,
};
