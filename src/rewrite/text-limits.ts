import type { TextLimit } from '../catalog/capabilities.js';
import { formatNumber } from '../support/text.js';

const BEYOND_PRINTABLE_ASCII = /[^\x20-\x7e]/;
const EACH_BEYOND_PRINTABLE_ASCII = /[^\x20-\x7e]/gu;
const LONE_SURROGATE = /\p{Surrogate}/u;

function holds(limit: TextLimit, character: string): boolean {
  return !LONE_SURROGATE.test(character) && (limit.characters?.holds(character) ?? true);
}

/** Why the target cannot store this text as it is, if it cannot. It never quotes the text, which may be a secret. */
export function whyUnfit(text: string, limit: TextLimit): string | undefined {
  const { place, maxCharacters = Infinity, maxBytes = Infinity } = limit;
  if (text === '') return limit.refusesEmpty ? `it is empty, which ${place} refuses` : undefined;
  const isPlain = !BEYOND_PRINTABLE_ASCII.test(text);
  if (!isPlain) {
    for (const [character] of text.matchAll(EACH_BEYOND_PRINTABLE_ASCII)) {
      if (holds(limit, character)) continue;
      const code = character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
      return `it has the character U+${code}, and ${place} holds only ${limit.characters?.description ?? 'Unicode text'}`;
    }
  }
  const tooLong = (size: number, most: number, unit: string): string | undefined =>
    size > most ? `it has ${formatNumber(size)} ${unit}, and ${place} holds ${formatNumber(most)}` : undefined;
  const characters = isPlain || text.length <= maxCharacters ? text.length : [...text].length;
  const bytes = isPlain ? text.length : Buffer.byteLength(text);
  return tooLong(characters, maxCharacters, 'characters') ?? tooLong(bytes, maxBytes, 'bytes');
}

/** The nearest text that fits: spaces for line breaks, `?` for other characters, and the end cut between characters. */
export function fitComment(text: string, limit: TextLimit): string {
  const { maxCharacters = Infinity, maxBytes = Infinity } = limit;
  let fitted = '';
  let characters = 0;
  let bytes = 0;
  for (const original of text) {
    const isHeld = !BEYOND_PRINTABLE_ASCII.test(original) || holds(limit, original);
    const character = isHeld ? original : /\s/.test(original) ? ' ' : '?';
    bytes += Buffer.byteLength(character);
    if (++characters > maxCharacters || bytes > maxBytes) break;
    fitted += character;
  }
  return fitted;
}
