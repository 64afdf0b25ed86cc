import * as z from "zod";

export const gateSections = {
  waivers: z.unknown().optional(),
};
