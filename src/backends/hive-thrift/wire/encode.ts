import { TAG, type Type } from './types.js';

const STRICT_CALL = 0x80010001 | 0;

/** One call in Thrift's binary protocol. */
export function encodeCall(method: string, sequence: number, type: Type, value: unknown): Buffer {
  const writer = new Writer();
  writer.i32(STRICT_CALL);
  writer.text(method);
  writer.i32(sequence);
  writer.value(type, value);
  return writer.written;
}

class Writer {
  #bytes = Buffer.allocUnsafe(4096);
  #size = 0;

  get written(): Buffer {
    return this.#bytes.subarray(0, this.#size);
  }

  i32(value: number): void {
    this.#size = this.#room(4).writeInt32BE(value, this.#size);
  }

  text(value: string): void {
    // A UTF-16 unit takes at most three bytes.
    const length = this.#room(4 + value.length * 3).write(value, this.#size + 4);
    this.#size = this.#bytes.writeInt32BE(length, this.#size) + length;
  }

  value(type: Type, value: unknown): void {
    switch (type.kind) {
      case 'bool':
        this.#byte(Number(value));
        break;
      case 'i16':
        this.#size = this.#room(2).writeInt16BE(value as number, this.#size);
        break;
      case 'i32':
        this.i32(value as number);
        break;
      case 'i64':
        this.#size = this.#room(8).writeBigInt64BE(value as bigint, this.#size);
        break;
      case 'double':
        this.#size = this.#room(8).writeDoubleBE(value as number, this.#size);
        break;
      case 'string':
        this.text(value as string);
        break;
      case 'binary':
        this.i32((value as Buffer).length);
        this.#size += (value as Buffer).copy(this.#room((value as Buffer).length), this.#size);
        break;
      case 'list':
        this.#byte(type.item.tag);
        this.i32((value as unknown[]).length);
        for (const item of value as unknown[]) this.value(type.item, item);
        break;
      case 'map':
      case 'pairs': {
        const entries = type.kind === 'map' ? Object.entries(value as object) : (value as [unknown, unknown][]);
        this.#byte(type.key.tag);
        this.#byte(type.item.tag);
        this.i32(entries.length);
        for (const [key, item] of entries) {
          this.value(type.key, key);
          this.value(type.item, item);
        }
        break;
      }
      case 'struct':
        for (const field of type.fields) {
          const item = (value as Record<string, unknown>)[field.name];
          if (item === undefined) continue;
          this.#byte(field.type.tag);
          this.#size = this.#room(2).writeInt16BE(field.id, this.#size);
          this.value(field.type, item);
        }
        this.#byte(TAG.stop);
    }
  }

  #byte(value: number): void {
    this.#room(1)[this.#size++] = value;
  }

  #room(needed: number): Buffer {
    if (this.#size + needed > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(Math.max(this.#bytes.length * 2, this.#size + needed));
      this.#bytes.copy(larger, 0, 0, this.#size);
      this.#bytes = larger;
    }
    return this.#bytes;
  }
}
