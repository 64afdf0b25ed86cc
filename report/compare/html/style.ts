/** Shades run in lightness alone, so they read the same in greyscale. */
const shades = [10, 21, 34, 50, 67, 84, 100]
  .map((share, at) => `.shade-${at} { fill: color-mix(in oklab, var(--deep) ${share}%, var(--page)); }`)
  .join("\n");

export const comparisonStyle = `
:root { --deep: #12357a; }
@media (prefers-color-scheme: dark) { :root { --deep: #b4d2ff; } }
${shades}
.pass { --tone: var(--good); }
.fail { --tone: var(--bad); }
.inconclusive, .waived, .missing { --tone: var(--warn); }
.inherits { --tone: var(--muted); }
.verdict { background: var(--panel); border-left: 6px solid var(--tone); border-radius: 6px; padding: 16px 20px; }
.verdict p { margin: 3px 0; }
.verdict h1 + p { font-size: 1.1rem; margin: 8px 0; }
.verdict .under { margin: 0 0 0 20px; }
.verdict pre { background: var(--page); margin: 10px 0 0; }
.badge { color: var(--tone); font-weight: 600; white-space: nowrap; }
h1 { font-size: 1.35rem; }
h1 .badge { background: var(--tone); border-radius: 5px; color: var(--page); margin-right: 6px; padding: 1px 10px; text-transform: uppercase; }
h2 { margin: 26px 0 4px; }
h3 { font-size: 0.93rem; margin: 10px 0 2px; }
h4 { font-size: 0.87rem; margin: 10px 0 0; }
nav { display: flex; flex-wrap: wrap; font-size: 0.93rem; gap: 2px 18px; margin-top: 12px; }
footer { font-size: 0.87rem; margin-top: 40px; }
details { margin: 8px 0; }
.legend { color: var(--muted); display: flex; flex-wrap: wrap; font-size: 0.83rem; gap: 2px 16px; }
.legend svg { vertical-align: -1px; }
.chart { display: block; max-width: none; min-width: 760px; width: 100%; }
.chart text { fill: var(--muted); font-size: 12px; }
.chart text.fail, .chart text.waived, .chart .sign { fill: var(--tone); font-weight: 700; }
.number + :not(.number) { padding-left: 16px; }
.grid { stroke: var(--line); }
.limit { stroke: var(--text); stroke-width: 1.3; }
.row-limit { stroke: var(--text); stroke-dasharray: 2 3; }
.median { fill: var(--accent); }
.worst { fill: none; stroke: var(--accent); stroke-width: 1.3; }
.column rect { fill: var(--tone); fill-opacity: 0.13; }
.column.pass rect, .column.inherits rect, .hover { fill: var(--text); fill-opacity: 0; }
.column:hover rect, .hover:hover { fill-opacity: 0.15; }
.column:not(.pass) { --accent: var(--tone); }
.heat path { shape-rendering: crispEdges; }
.patterns { height: 0; position: absolute; width: 0; }
.empty { fill: url(#dots); }
#dots circle { fill: var(--muted); }
.largest { color: var(--muted); font-size: 0.83rem; margin: 0; }
.over { fill: var(--bad); }
.hatch { fill: url(#hatch); }
#hatch path { stroke: var(--page); stroke-width: 0.9; }
.edge { stroke: var(--muted); }
.prompt { border-top: 1px solid var(--line); margin: 0; padding: 6px 0; }
dl { display: grid; gap: 4px 12px; grid-template-columns: max-content minmax(0, 1fr); margin: 8px 0; }
dt { color: var(--muted); font-size: 0.87rem; line-height: 1.9; }
dd { margin: 0; }
.token { background: var(--panel); border-radius: 3px; color: var(--text); display: inline-block; font: 13px/1.4 ui-monospace, monospace;
  margin: 2px 2px 2px 0; max-width: 100%; padding: 0 1px; white-space: pre-wrap; }
.kl-1 { border-bottom: 2px dotted var(--accent); }
.kl-2 { border-bottom: 2px solid var(--accent); }
.kl-3 { border-bottom: 5px double var(--accent); }
.flip { margin-inline: 2px 4px; outline: 1px dashed var(--warn); padding: 0 3px; }
.flip.real { font-weight: 700; outline: 2px solid var(--bad); }
.other { font-style: italic; }
.lists { display: grid; gap: 0 28px; grid-template-columns: repeat(auto-fill, minmax(min(320px, 100%), 1fr)); }
.lists table { font-size: 0.83rem; }
.lists td { padding-block: 1px; }
`;
