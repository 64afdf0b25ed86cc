import * as z from "zod";

/** A relative error, as `12%` or `0.12`. A bare 12 is refused, because as 1200% it would pass anything. */
export function fractionSchema(help: string) {
  const percentage = z
    .string()
    .regex(/^\d+(\.\d+)? ?%$/, help)
    .transform((text) => Number.parseFloat(text) / 100);
  return z.union([z.number(), percentage], help).pipe(z.number().nonnegative(help).lt(1, help));
}
