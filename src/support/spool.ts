import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MetaferryError, messageOf } from './errors.js';

/** Where a value lies in a spool. */
export interface Spooled<T> {
  readonly offset: number;
  readonly length: number;
  /** Never set: it only ties the reference to the value's type. */
  readonly type?: T;
}

/**
 * Plain data parked on disk, so that memory does not grow with the catalog.
 * The file has no name from the moment it is opened, so even a killed run leaves nothing behind.
 */
export class Spool {
  #file: number | undefined;
  #size = 0;

  put<T>(value: T): Spooled<T> {
    return this.putJson(JSON.stringify(value));
  }

  putJson<T>(json: string): Spooled<T> {
    const bytes = Buffer.from(json);
    const offset = this.#size;
    try {
      this.#file ??= openNameless();
      for (let done = 0; done < bytes.length; ) {
        done += writeSync(this.#file, bytes, done, bytes.length - done, offset + done);
      }
    } catch (error) {
      throw new MetaferryError(
        'storage',
        `Cannot write a temporary file in ${tmpdir()}: ${messageOf(error)}`,
        'Free some space there, or set TMPDIR to another folder.',
      );
    }
    this.#size += bytes.length;
    return { offset, length: bytes.length };
  }

  get<T>(place: Spooled<T>): T {
    return JSON.parse(this.getJson(place).toString()) as T;
  }

  getJson({ offset, length }: Spooled<unknown>): Buffer {
    if (this.#file === undefined) throw new Error('The spool is closed.');
    const bytes = Buffer.allocUnsafe(length);
    readSync(this.#file, bytes, 0, length, offset);
    return bytes;
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }
}

function openNameless(): number {
  const path = join(tmpdir(), `metaferry-${randomUUID()}`);
  const file = openSync(path, 'wx+', 0o600);
  unlinkSync(path);
  return file;
}
