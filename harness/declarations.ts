/** What a port may round to 8 bits without its provenance showing it. */
export const declarations = ["8bit-activations", "8bit-cache", "8bit-weights"] as const;

export type Declaration = (typeof declarations)[number];
