export interface Token {
  readonly kind: 'word' | 'quoted' | 'literal' | 'symbol';
  readonly start: number;
  readonly end: number;
  /** In lower case, and for a quoted name without its quotes. */
  readonly value: string;
}

/** Hive and Spark quote names with backticks and let strings hold escapes; Presto quotes names with `"`. */
export type SqlDialect = 'hive' | 'presto';

export class ViewTextError extends Error {}

const WORD = /[\p{L}\p{N}_$]+/uy;

/** The tokens of a query, without its spaces and comments. */
export function tokenize(text: string, dialect: SqlDialect): Token[] {
  const tokens: Token[] = [];
  const nameQuote = dialect === 'hive' ? '`' : '"';
  for (let start = 0, end = 0; start < text.length; start = end) {
    const char = text.charAt(start);
    end = start + 1;
    WORD.lastIndex = start;
    if (text.startsWith('--', start)) {
      end = text.indexOf('\n', start) + 1 || text.length;
    } else if (text.startsWith('/*', start)) {
      end = text.indexOf('*/', start + 2) + 2;
      if (end === 1) throw new ViewTextError('a comment is never closed');
    } else if (char === nameQuote) {
      end = endOfQuoted(text, start, false);
      const value = text.slice(start + 1, end - 1).replaceAll(char + char, char);
      tokens.push({ kind: 'quoted', start, end, value: value.toLowerCase() });
    } else if (char === "'" || char === '"') {
      const previous = tokens.at(-1);
      const isRaw = previous?.value === 'r' && previous.kind === 'word' && previous.end === start;
      end = endOfQuoted(text, start, dialect === 'hive' && !isRaw);
      tokens.push({ kind: 'literal', start, end, value: '' });
    } else if (WORD.test(text)) {
      end = WORD.lastIndex;
      tokens.push({ kind: 'word', start, end, value: text.slice(start, end).toLowerCase() });
    } else if (!/\s/.test(char)) {
      tokens.push({ kind: 'symbol', start, end, value: char });
    }
  }
  return tokens;
}

function endOfQuoted(text: string, start: number, backslashEscapes: boolean): number {
  const quote = text[start];
  for (let at = start + 1; at < text.length; at++) {
    if ((backslashEscapes && text[at] === '\\') || (text[at] === quote && text[at + 1] === quote)) at++;
    else if (text[at] === quote) return at + 1;
  }
  throw new ViewTextError(`a ${quote} is never closed`);
}
