import * as z from "zod";

export const nightlySections = {
  nightly: z.unknown().optional(),
};
