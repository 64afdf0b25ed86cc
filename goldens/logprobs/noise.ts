import * as z from "zod";

const size = z.number().nonnegative();

/** How far a run's logprobs are from its golden's. Stored for a control, it sets the limits of later comparisons. */
export const tokenNoiseSchema = z.object({
  steps: z.int().nonnegative(),
  /** The logit error of a typical step, in nats. */
  error: size,
  /** Mean KL divergence per step. */
  kl: size,
  /** The size of the logarithm of the logit gain, less its sampling error. */
  gain: size,
  /** The size of the offset that all logprobs share, less its sampling error, in nats. */
  shift: size,
  /** Whether the run is further off than its own formats explain. */
  faulty: z.boolean(),
});

export type TokenNoise = z.infer<typeof tokenNoiseSchema>;
