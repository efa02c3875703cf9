// Java's character classes, as they behave with case ignored and without its Unicode flags.

export type CharTest = (character: string) => boolean;

const SHORTHANDS: Record<string, RegExp> = {
  d: /[0-9]/,
  w: /[a-zA-Z0-9_]/,
  s: /[ \t\n\x0b\f\r]/,
  h: /[ \t\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000]/,
  v: /[\n\x0b\f\r\x85\u2028\u2029]/,
};

const NAMED = new Map<string, RegExp>(
  Object.entries({
    Lower: /[a-zA-Z]/,
    Upper: /[a-zA-Z]/,
    Alpha: /[a-zA-Z]/,
    Digit: /[0-9]/,
    Alnum: /[a-zA-Z0-9]/,
    XDigit: /[0-9a-fA-F]/,
    Punct: /[!-/:-@[-`{-~]/,
    Graph: /[!-~]/,
    Print: /[ -~]/,
    Blank: /[ \t]/,
    Cntrl: /[\x00-\x1f\x7f]/,
    Space: /[ \t\n\x0b\f\r]/,
    ASCII: /[\x00-\x7f]/,
    L: /\p{L}/u,
    N: /\p{N}/u,
    Nd: /\p{Nd}/u,
    P: /\p{P}/u,
    IsAlphabetic: /\p{Alphabetic}/u,
    IsLatin: /\p{Script=Latin}/u,
    IsHan: /\p{Script=Han}/u,
  }),
);

/** `\d`, `\W` and their like, by their letter. */
export function shorthandClass(letter: string): CharTest | undefined {
  const members = SHORTHANDS[letter.toLowerCase()];
  const wanted = letter === letter.toLowerCase();
  return members && ((char) => members.test(char) === wanted);
}

/** `\p{Name}`. */
export function namedClass(name: string): CharTest | undefined {
  const members = NAMED.get(name);
  return members && ((char) => members.test(char));
}

export function ignoringAsciiCase(test: CharTest): CharTest {
  return (char) => (char < '\x80' ? test(char.toLowerCase()) || test(char.toUpperCase()) : test(char));
}
