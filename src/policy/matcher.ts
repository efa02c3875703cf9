// Matches by following all paths through a pattern at once. Nothing backtracks, so no pattern can take long.
import type { CharTest } from './character-classes.js';
import { ANYTHING, literal, type Pattern, RegexError } from './regex-parser.js';

export type Matcher = (name: string) => boolean;

type State =
  | { readonly kind: 'char'; readonly test: CharTest; readonly next: State }
  | { readonly kind: 'fork'; readonly options: State[] }
  | { readonly kind: 'check'; readonly holds: (subject: Subject, position: number) => boolean; readonly next: State }
  | { readonly kind: 'accept' };

interface Subject {
  readonly characters: readonly string[];
  /** For each look-around, the positions at which its body matches. */
  readonly looks: Map<State, readonly boolean[]>;
}

const MOST_STATES = 50_000;
const ACCEPT: State = { kind: 'accept' };

/** A test of whole names. */
export function compile(pattern: Pattern): Matcher {
  const start = new Builder().build(pattern, ACCEPT, false);
  return (name) => {
    const characters = [...name];
    return sweep(start, { characters, looks: new Map() }, false, false)[characters.length] === true;
  };
}

/** `*` is any text and `?` any one character; letter case is ignored. */
export function compileGlob(glob: string): Matcher {
  const lowerCase = glob.toLowerCase();
  if (!isGlob(glob)) return (name) => name.toLowerCase() === lowerCase;
  if (glob === '*') return () => true;
  const parts = [...lowerCase].map(
    (char): Pattern => (char === '*' ? ANYTHING : char === '?' ? { kind: 'char', test: () => true } : literal(char)),
  );
  const matches = compile({ kind: 'sequence', parts });
  return (name) => matches(name.toLowerCase());
}

export function isGlob(text: string): boolean {
  return /[*?]/.test(text);
}

class Builder {
  #states = 0;

  /** The state that matches `pattern` and goes on to `next`, for reading a name forwards or `backwards`. */
  build(pattern: Pattern, next: State, backwards: boolean): State {
    if (++this.#states > MOST_STATES) throw new RegexError('its counted repeats make it too large');
    switch (pattern.kind) {
      case 'char':
        return { kind: 'char', test: pattern.test, next };
      case 'choice':
        return { kind: 'fork', options: pattern.parts.map((part) => this.build(part, next, backwards)) };
      case 'sequence':
        return (backwards ? pattern.parts : pattern.parts.toReversed()).reduce<State>(
          (following, part) => this.build(part, following, backwards),
          next,
        );
      case 'anchor':
        return { kind: 'check', holds: (subject, position) => isAt(pattern.at, subject, position), next };
      case 'look':
        return this.#look(pattern, next);
      case 'repeat':
        return this.#repeat(pattern, next, backwards);
    }
  }

  /** One sweep from the far end finds every position at which the body matches. */
  #look({ body, behind, negated }: Extract<Pattern, { kind: 'look' }>, next: State): State {
    const start = this.build({ kind: 'choice', parts: [body] }, ACCEPT, !behind);
    const holds = (subject: Subject, position: number): boolean => {
      if (!subject.looks.has(start)) subject.looks.set(start, sweep(start, subject, !behind, true));
      return (subject.looks.get(start)?.[position] === true) !== negated;
    };
    return { kind: 'check', holds, next };
  }

  #repeat({ body, min, max }: Extract<Pattern, { kind: 'repeat' }>, next: State, backwards: boolean): State {
    let state = next;
    if (max === Infinity) {
      const options = [next];
      state = { kind: 'fork', options };
      options.push(this.build(body, state, backwards));
    } else {
      for (let count = min; count < max; count++) {
        state = { kind: 'fork', options: [next, this.build(body, state, backwards)] };
      }
    }
    for (let count = 0; count < min; count++) state = this.build(body, state, backwards);
    return state;
  }
}

/** The positions at which a match ends, having begun at the first position read or, with `anywhere`, at any. */
function sweep(start: State, subject: Subject, backwards: boolean, anywhere: boolean): boolean[] {
  const { length } = subject.characters;
  const accepted: boolean[] = [];
  let pending = [start];
  for (let step = 0; step <= length && pending.length > 0; step++) {
    const position = backwards ? length - step : step;
    const character = subject.characters[backwards ? position - 1 : position];
    const following = anywhere ? [start] : [];
    const seen = new Set<State>();
    for (let state = pending.pop(); state !== undefined; state = pending.pop()) {
      if (seen.has(state)) continue;
      seen.add(state);
      if (state.kind === 'accept') accepted[position] = true;
      else if (state.kind === 'fork') pending.push(...state.options);
      else if (state.kind === 'check') {
        if (state.holds(subject, position)) pending.push(state.next);
      } else if (character !== undefined && state.test(character)) following.push(state.next);
    }
    pending = following;
  }
  return accepted;
}

function isAt(anchor: Extract<Pattern, { kind: 'anchor' }>['at'], { characters }: Subject, position: number): boolean {
  if (anchor === 'start') return position === 0;
  if (anchor === 'end') return position === characters.length;
  const isWord = (character = ''): boolean => /[\p{L}\p{Nd}_]/u.test(character);
  return (isWord(characters[position - 1]) !== isWord(characters[position])) === (anchor === 'boundary');
}
