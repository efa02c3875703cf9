import { TAG, WireError } from './types.js';

/** Hive's own limit on a message. */
export const LARGEST_MESSAGE = 100 << 20;
const DEEPEST_NESTING = 32;
const MOST_VALUES = 5_000_000;
const FIXED_SIZES: Readonly<Record<number, number>> = {
  [TAG.bool]: 1,
  [TAG.byte]: 1,
  [TAG.double]: 8,
  [TAG.i16]: 2,
  [TAG.i32]: 4,
  [TAG.i64]: 8,
};

/** A struct's fields, or the elements left in a collection. A map's alternate between two tags. */
type Level = 'struct' | { left: number; readonly even: number; readonly odd: number };

/**
 * Finds where a value ends, in bytes that arrive piece by piece: Thrift's plain transport gives no length.
 * It allocates nothing on the word of a length, and what it has passed is safe to decode.
 */
export class Scanner {
  position: number;
  readonly #levels: Level[];
  #values = 0;

  constructor(tags: readonly number[], position: number) {
    this.position = position;
    this.#levels = tags.toReversed().map((tag) => ({ left: 1, even: tag, odd: tag }));
  }

  /** Goes as far as the first `size` bytes allow, and says whether that was to the end. */
  advance(bytes: Buffer, size: number): boolean {
    for (let level = this.#levels.at(-1); level !== undefined; level = this.#levels.at(-1)) {
      if (level !== 'struct' && level.left === 0) {
        this.#levels.pop();
        continue;
      }
      if (this.position >= size) return false;
      const tag = level === 'struct' ? (bytes[this.position] as number) : level.left % 2 ? level.odd : level.even;
      if (level === 'struct' && tag === TAG.stop) {
        this.#levels.pop();
        this.position++;
      } else if (!this.#enter(tag, bytes, this.position + (level === 'struct' ? 3 : 0), size)) {
        return false;
      } else if (level !== 'struct') {
        level.left--;
      }
    }
    return this.position <= size;
  }

  #enter(tag: number, bytes: Buffer, start: number, size: number): boolean {
    const header = tag === TAG.string ? 4 : tag === TAG.list || tag === TAG.set ? 5 : tag === TAG.map ? 6 : 0;
    if (start + header > size) return false;
    const count = header > 0 ? bytes.readInt32BE(start + header - 4) : 0;
    if (count < 0) throw new WireError('a length is negative');
    this.position = start + header + (tag === TAG.string ? count : (FIXED_SIZES[tag] ?? 0));
    if (tag === TAG.struct) this.#levels.push('struct');
    else if (header > 4) {
      this.#levels.push({
        left: count * (header - 4),
        even: bytes[start] as number,
        odd: bytes[start + header - 5] as number,
      });
    } else if (header === 0 && FIXED_SIZES[tag] === undefined) throw new WireError(`it has the unknown type ${tag}`);
    if (this.#levels.length > DEEPEST_NESTING) throw new WireError(`it is nested more than ${DEEPEST_NESTING} deep`);
    if (this.position > LARGEST_MESSAGE || ++this.#values > MOST_VALUES || (header > 4 && count > MOST_VALUES)) {
      throw new WireError(`it is larger than the limit of ${LARGEST_MESSAGE >> 20} MiB or ${MOST_VALUES} values`);
    }
    return true;
  }
}
