/** Control characters, and those that reorder or break the text around them. */
const UNSAFE = /[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
const NAMED: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

function escaped(char: string): string {
  return NAMED[char] ?? `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Catalog text as one line that cannot act on a terminal. */
export function printable(text: string): string {
  return text.replace(UNSAFE, escaped);
}

/** JSON that cannot act on a terminal either: `JSON.stringify` leaves some control characters as they are. */
export function toJson(document: object): string {
  return JSON.stringify(document, undefined, 2).replace(UNSAFE, (char) => (char === '\n' ? char : escaped(char)));
}

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const;

export type Colour = keyof typeof CODES;
export type Paint = (colour: Colour, text: string) => string;

export const PLAIN: Paint = (_, text) => text;
export const COLOURED: Paint = (colour, text) => `\x1b[${CODES[colour]}m${text}\x1b[0m`;

/** Rows with their cells lined up. Columns listed in `rightAligned` hold numbers. */
export function alignColumns(rows: readonly (readonly string[])[], rightAligned: readonly number[] = []): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, Math.min(cell.length, 60));
  }
  const pad = (cell: string, index: number): string =>
    rightAligned.includes(index) ? cell.padStart(widths[index] ?? 0) : cell.padEnd(widths[index] ?? 0);
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}
