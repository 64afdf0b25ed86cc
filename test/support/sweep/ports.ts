export const port = (golden, name, plant, settings = {}) => ({ golden, name, settings: { ...settings, plant } });

export const layersFrom = (first) => Array.from({ length: 16 - first }, (_, at) => first + at);

const sites = {
  self_attn: (layer) => `layer ${layer} attn`,
  mlp: (layer) => `layer ${layer} ${layer ? "moe" : "mlp"}`,
  input_layernorm: (layer) => `the input of layer ${layer} attn`,
  post_attention_layernorm: (layer) => `the input of layer ${layer} moe`,
};

/** The last plant is the fault. It leaves its `lender` sound, and layer 0 has no experts. */
export function fault(golden, name, plant, settings = {}) {
  const { layer, module, lender } = plant.at(-1);
  const layers = layer === "all" ? layersFrom(module === "mlp" ? 1 : 0) : [layer].flat();
  const blames = layers.filter((at) => at !== lender).map(sites[module.split(".")[0]]);
  return { ...port(golden, name, plant, settings), origin: blames[0], blames };
}
