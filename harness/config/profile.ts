import * as z from "zod";

export const profileSections = {
  trace: z.unknown().optional(),
  bench: z.unknown().optional(),
};
