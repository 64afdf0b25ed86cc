// Writes the JSON schema of `compare --json` from the types in compare/result.ts.
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import {
  createFormatter,
  createParser,
  createProgram,
  DEFAULT_CONFIG,
  SchemaGenerator,
  ts,
} from "ts-json-schema-generator";

const inRepository = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
export const schemaPath = inRepository("schemas/comparison.schema.json");

export function comparisonSchema() {
  const config = { ...DEFAULT_CONFIG, path: inRepository("compare/result.ts"), skipTypeCheck: true, topRef: false };
  const program = createProgram(config);
  const parser = createParser(program, config, (chain) =>
    chain.addNodeParser(zodOutputs(program.getTypeChecker(), chain)),
  );
  const types = new SchemaGenerator(program, parser, createFormatter(config), config);
  const { definitions, ...root } = JSON.parse(JSON.stringify(types.createSchema("Comparison")), withNonFinite);
  const Figure = {
    description: "JSON has no NaN or infinities, so they are written as strings.",
    anyOf: [{ type: "number" }, { enum: ["NaN", "Infinity", "-Infinity"] }],
  };
  return { title: "The result of goldens compare", ...root, definitions: { ...definitions, Figure } };
}

/** The generator cannot follow zod's types, so the compiler spells out each `z.output<…>` for it. */
function zodOutputs(checker, chain) {
  const spelled = (node) =>
    checker.typeToTypeNode(
      checker.getTypeFromTypeNode(node),
      undefined,
      ts.NodeBuilderFlags.NoTruncation | ts.NodeBuilderFlags.InTypeAlias,
    );
  return {
    supportsNode: (node) => ts.isTypeReferenceNode(node) && node.typeName.left?.text === "z",
    createType: (node, context) => chain.createType(spelled(node), context),
  };
}

/** Counts and indices, which are always finite. */
const whole =
  /^(layer|position|positions|step|steps|from|rows|checked|total|real|nearTie|setAside|stepsCompared|forkStep)$|(Steps|Rows)$/;

function withNonFinite(key, node) {
  const types = [node?.type].flat();
  if (!types.includes("number") || whole.test(key)) return node;
  const { type: _, ...rest } = node;
  const figure = { $ref: "#/definitions/Figure" };
  const choices = types.map((type) => (type === "number" ? figure : { type }));
  return choices.length === 1 && !rest.description ? figure : { ...rest, anyOf: choices };
}

if (process.argv[1] === fileURLToPath(import.meta.url))
  writeFileSync(schemaPath, `${JSON.stringify(comparisonSchema(), null, 2)}\n`);
