import { printable } from "../../harness/format.ts";
import { pageStyle } from "./style.ts";

/** Markup that is safe as it stands. Construct one only from text that this project or an escaping library wrote. */
export class Html {
  readonly markup: string;
  constructor(markup: string) {
    this.markup = markup;
  }
}

export type Content = Html | string | number | false | null | undefined | readonly Content[];

/** Escapes every value but `Html`. Lists are joined; `false`, `null` and `undefined` leave nothing. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Html {
  return new Html(parts.map((part, index) => part + markupOf(values[index])).join(""));
}

function markupOf(content: Content): string {
  if (content instanceof Html) return content.markup;
  if (Array.isArray(content)) return content.map(markupOf).join("");
  if (content === false || content === null || content === undefined) return "";
  return String(content)
    .replace(/[^\n]+/g, printable)
    .replace(/[&<>"'\n]|#(?=#)/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A whole document that needs no network and runs no script. `style` adds to the shared rules. */
export function page({ title, body, style = "" }: { title: string; body: Content; style?: string }): string {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>${title}</title>
<style>${new Html(pageStyle + style)}</style>
</head>
<body><main>${body}</main></body>
</html>
`.markup;
}

/** A table whose `numeric` columns, given by index, are set flush right. */
export function htmlTable(header: Content[], rows: Content[][], numeric: number[] = []): Html {
  const align = (column: number) => numeric.includes(column) && html` class="number"`;
  return html`<div class="scroll"><table>
<thead><tr>${header.map((cell, column) => html`<th scope="col"${align(column)}>${cell}</th>`)}</tr></thead>
<tbody>${rows.map((row) => html`<tr>${row.map((cell, column) => html`<td${align(column)}>${cell}</td>`)}</tr>\n`)}</tbody>
</table></div>`;
}
