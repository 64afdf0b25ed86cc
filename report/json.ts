/** JSON has no NaN or infinities, so they are written as strings. */
export function renderJson(result: unknown): string {
  return `${JSON.stringify(result, (_, value) => (typeof value === "number" && !Number.isFinite(value) ? String(value) : value), 2)}\n`;
}
