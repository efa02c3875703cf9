// Reads Java's regular expressions. What cannot be matched as Java would, in bounded time, is refused by name.
import { type CharTest, ignoringAsciiCase, namedClass, shorthandClass } from './character-classes.js';

export type Pattern =
  | { readonly kind: 'char'; readonly test: CharTest }
  | { readonly kind: 'sequence' | 'choice'; readonly parts: readonly Pattern[] }
  | { readonly kind: 'repeat'; readonly body: Pattern; readonly min: number; readonly max: number }
  | { readonly kind: 'look'; readonly body: Pattern; readonly behind: boolean; readonly negated: boolean }
  | { readonly kind: 'anchor'; readonly at: 'start' | 'end' | 'boundary' | 'inside' };

export class RegexError extends Error {}

export const ANYTHING: Pattern = { kind: 'repeat', body: { kind: 'char', test: () => true }, min: 0, max: Infinity };

const DEEPEST_NESTING = 20;
const ANCHORS = { A: 'start', G: 'start', z: 'end', Z: 'end', b: 'boundary', B: 'inside' } as const;
const CONTROL_ESCAPES: Record<string, string> = { t: '\t', n: '\n', r: '\r', f: '\f', a: '\x07', e: '\x1b' };

/**
 * With `starMeansPrefix`, a `*` that ends an alternative and follows a plain name character means "and anything
 * after", as vendors' manuals read `t1*`. `usedPrefixStar` says whether that made a difference to the pattern.
 */
export function parseRegex(source: string, starMeansPrefix: boolean): { pattern: Pattern; usedPrefixStar: boolean } {
  const parser = new RegexParser(source, starMeansPrefix);
  return { pattern: parser.parse(), usedPrefixStar: parser.usedPrefixStar };
}

class RegexParser {
  usedPrefixStar = false;
  readonly #source: string;
  readonly #starMeansPrefix: boolean;
  #position = 0;
  #depth = 0;

  constructor(source: string, starMeansPrefix: boolean) {
    // Java too resolves quoting first, so `\Qab\E+` repeats only the `b`.
    this.#source = source.replace(/\\Q(.*?)(?:\\E|$)|\\./gsu, (whole, quoted?: string) =>
      quoted === undefined ? whole : [...quoted].map((char) => `\\x{${char.codePointAt(0)?.toString(16)}}`).join(''),
    );
    this.#starMeansPrefix = starMeansPrefix;
  }

  parse(): Pattern {
    const pattern = this.#choice();
    if (this.#position < this.#source.length) throw new RegexError('a ")" has no "(" before it');
    return pattern;
  }

  #peek(): string | undefined {
    return this.#source[this.#position];
  }

  /** Consumes what `expression`, which must be sticky, matches here. */
  #take(expression: RegExp): RegExpExecArray | null {
    expression.lastIndex = this.#position;
    const match = expression.exec(this.#source);
    if (match) this.#position = expression.lastIndex;
    return match;
  }

  #nextCharacter(missing: string): string {
    const match = this.#take(/./suy);
    if (!match) throw new RegexError(missing);
    return match[0];
  }

  #nested<T>(parse: () => T): T {
    if (++this.#depth > DEEPEST_NESTING) throw new RegexError(`it is nested more than ${DEEPEST_NESTING} deep`);
    const result = parse();
    this.#depth--;
    return result;
  }

  #choice(): Pattern {
    const parts = [this.#sequence()];
    while (this.#take(/\|/y)) parts.push(this.#sequence());
    return { kind: 'choice', parts };
  }

  #sequence(): Pattern {
    const parts: Pattern[] = [];
    while (this.#peek() !== undefined && this.#peek() !== '|' && this.#peek() !== ')') {
      const prefix = this.#starMeansPrefix && this.#take(/(\w)\*(?=[|)]|$)/y)?.[1];
      if (prefix) {
        this.usedPrefixStar = true;
        parts.push(literal(prefix), ANYTHING);
      } else if (!this.#take(/\(\?i\)/y)) {
        parts.push(this.#repeated(this.#atom()));
      }
    }
    return { kind: 'sequence', parts };
  }

  #repeated(body: Pattern): Pattern {
    const match = this.#take(/[*+?]|\{(\d+)(,(\d*))?\}/y);
    if (!match) return body;
    const [symbol, least, comma, most] = match;
    const min = least === undefined ? Number(symbol === '+') : Number(least);
    const max = symbol === '?' ? 1 : least !== undefined && comma === undefined ? min : Number(most || Infinity);
    if (max < min) throw new RegexError(`the count ${symbol} runs backwards`);
    if (this.#peek() === '+') throw unsupported(`the possessive quantifier ${symbol}+`);
    // Reluctance changes which match is found, never whether the whole name matches.
    this.#take(/\?/y);
    return { kind: 'repeat', body, min, max };
  }

  #atom(): Pattern {
    const char = this.#nextCharacter('it ends too early');
    if (char === '(') return this.#nested(() => this.#group());
    if (char === '[') return { kind: 'char', test: this.#nested(() => this.#characterClass()) };
    if (char === '.') return { kind: 'char', test: (other) => !'\n\r\u0085\u2028\u2029'.includes(other) };
    if (char === '^' || char === '$') return { kind: 'anchor', at: char === '^' ? 'start' : 'end' };
    if ('*+?{'.includes(char)) {
      throw new RegexError(`"${char}" has nothing to repeat (".*" matches any name, "\\${char}" the character itself)`);
    }
    if (char !== '\\') return literal(char);
    const anchor = this.#take(/[AGzZB]|b(?!\{g)/y)?.[0];
    if (anchor) return { kind: 'anchor', at: ANCHORS[anchor as keyof typeof ANCHORS] };
    const escaped = this.#escape();
    return typeof escaped === 'string' ? literal(escaped) : { kind: 'char', test: escaped };
  }

  #group(): Pattern {
    const look = this.#take(/\?(<?)([=!])/y);
    if (!look && !this.#take(/\?i?:|\?<[a-zA-Z][a-zA-Z0-9]*>/y) && this.#peek() === '?') {
      if (this.#take(/\?>/y)) throw unsupported('the atomic group (?>…)');
      const flags = this.#take(/\?[a-zA-Z-]+/y);
      throw flags ? unsupported(`the inline flag (${flags[0]})`) : new RegexError('"(?" starts no known kind of group');
    }
    const body = this.#choice();
    if (!this.#take(/\)/y)) throw new RegexError('a "(" is never closed');
    return look ? { kind: 'look', body, behind: look[1] === '<', negated: look[2] === '!' } : body;
  }

  /** After a backslash: one character, or a class of them. */
  #escape(): string | CharTest {
    const code = this.#take(/x\{([\da-fA-F]{1,6})\}|x([\da-fA-F]{2})|u([\da-fA-F]{4})|0([0-3]?[0-7]{1,2})/y);
    if (code) {
      const point = code[4] ? Number.parseInt(code[4], 8) : Number.parseInt(code[1] ?? code[2] ?? code[3] ?? '', 16);
      if (point > 0x10ffff) throw new RegexError(`\\${code[0]} is no character`);
      return String.fromCodePoint(point);
    }
    const property = this.#take(/([pP])(?:\{([^}]*)\}|([A-Z]))/y);
    if (property) {
      const test = namedClass(property[2] ?? property[3] ?? '');
      if (!test) throw unsupported(`the character class \\${property[0]}`);
      return property[1] === 'p' ? test : (char) => !test(char);
    }
    const char = this.#nextCharacter('it ends with a lone backslash');
    if (!/[a-zA-Z0-9]/.test(char)) return char;
    if (/[1-9k]/.test(char)) throw unsupported(`the back-reference \\${char}`);
    const known = CONTROL_ESCAPES[char] ?? shorthandClass(char);
    if (known === undefined) throw unsupported(`the escape \\${char}`);
    return known;
  }

  #characterClass(): CharTest {
    if (this.#take(/:\^?[a-z]+:\]/y)) {
      throw new RegexError(
        'Java reads [:name:] as its single letters; write a POSIX class as \\p{Alpha} or \\p{Digit}',
      );
    }
    const negated = this.#take(/\^/y) !== null;
    // The class is the intersection of the unions between its `&&`s.
    const unions: CharTest[][] = [[]];
    for (let first = true; first || !this.#take(/\]/y); first = false) {
      if (this.#take(/&&/y)) unions.push([]);
      else unions.at(-1)?.push(this.#take(/\[/y) ? this.#nested(() => this.#characterClass()) : this.#range());
    }
    if (unions.some((union) => union.length === 0)) throw unsupported('"&&" with nothing on one side');
    return (char) => unions.every((union) => union.some((test) => test(char))) !== negated;
  }

  #range(): CharTest {
    const member = (): string | CharTest => {
      const char = this.#nextCharacter('a "[" is never closed');
      return char === '\\' ? this.#escape() : char;
    };
    const first = member();
    if (typeof first !== 'string') return first;
    const last = this.#take(/-(?![[\]])/y) ? member() : first;
    const low = first.codePointAt(0) ?? 0;
    const high = typeof last === 'string' ? (last.codePointAt(0) ?? 0) : -1;
    if (high < low) throw new RegexError(`the range that starts at "${first}" has no valid end`);
    return ignoringAsciiCase((char) => (char.codePointAt(0) ?? 0) >= low && (char.codePointAt(0) ?? 0) <= high);
  }
}

export function literal(char: string): Pattern {
  return { kind: 'char', test: ignoringAsciiCase((other) => other === char) };
}

function unsupported(what: string): RegexError {
  return new RegexError(`${what} is not supported`);
}
