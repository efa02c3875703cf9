// JSON whose whole numbers may need all 64 bits. `JSON.parse` would round them, and `JSON.stringify` refuses them.

/** Parses JSON, giving each whole number of 16 or more digits as text. */
export function parseExactly(text: string): unknown {
  return JSON.parse(
    text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, (token) =>
      /^-?\d{16,}$/.test(token) ? `"${token}"` : token,
    ),
  );
}

/** Writes each bigint as a plain number. */
export function stringifyExactly(value: unknown): string {
  const marked = JSON.stringify(value, (_, item: unknown) =>
    typeof item === 'bigint' ? { '\0': String(item) } : item,
  );
  return marked.replace(/\{"\\u0000":"(-?\d+)"\}/g, '$1');
}
