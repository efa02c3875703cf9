import { createHash, type Hash } from 'node:crypto';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { writeFile } from '../../storage/files.js';
import type { Sink, Store } from '../../storage/store.js';
import { FINISHED, type ManifestFile } from './manifest.js';

/** Spark cannot split a gzip file, so several let AWS's importer work in parallel. */
const FILE_SIZE = 256 << 20;
const BUFFER_SIZE = 1 << 20;

interface OpenFile {
  readonly path: string;
  readonly sink: Sink;
  readonly hash: Hash;
  lines: number;
  textSize: number;
  storedSize: number;
}

/** Writes one folder of JSON Lines files. Calls must not overlap. */
export class PartFiles {
  readonly finished: ManifestFile[] = [];
  readonly #store: Store;
  readonly #folder: string;
  readonly #gzip: boolean;
  #file: OpenFile | undefined;
  #buffered: Uint8Array[] = [];
  #bufferedSize = 0;

  constructor(store: Store, folder: string, gzipped: boolean) {
    this.#store = store;
    this.#folder = folder;
    this.#gzip = gzipped;
  }

  async append(text: Uint8Array, lines: number): Promise<void> {
    const file = await this.#open();
    file.hash.update(text);
    file.lines += lines;
    file.textSize += text.length;
    this.#buffered.push(text);
    this.#bufferedSize += text.length;
    if (this.#bufferedSize >= BUFFER_SIZE) await this.#flush(file);
  }

  /** Where the next text will start. What lies between two marks can be read alone, even gzipped. */
  async mark(): Promise<{ path: string; offset: number }> {
    const file = await this.#open();
    await this.#flush(file);
    return { path: file.path, offset: file.storedSize };
  }

  async startNewFileIfLarge(): Promise<void> {
    if (this.#file && this.#file.textSize >= FILE_SIZE) await this.closeFile();
  }

  async closeFile(): Promise<void> {
    const file = await this.#open();
    await this.#flush(file);
    // A gzip file must have a member, even if that is empty.
    if (file.storedSize === 0 && this.#gzip) await file.sink.write(await promisify(gzip)(''));
    await file.sink.finish();
    this.finished.push({ path: file.path, lines: file.lines, sha256: file.hash.digest('hex') });
    this.#file = undefined;
  }

  async finish(): Promise<void> {
    if (this.#file || this.finished.length === 0) await this.closeFile();
    await writeFile(this.#store, `${this.#folder}/${FINISHED}`, '');
  }

  async abandon(): Promise<void> {
    await this.#file?.sink.abandon();
  }

  async #open(): Promise<OpenFile> {
    if (this.#file) return this.#file;
    const path = `${this.#folder}/part-${String(this.finished.length).padStart(5, '0')}-metaferry.json${this.#gzip ? '.gz' : ''}`;
    this.#file = {
      path,
      sink: await this.#store.create(path),
      hash: createHash('sha256'),
      lines: 0,
      textSize: 0,
      storedSize: 0,
    };
    return this.#file;
  }

  async #flush(file: OpenFile): Promise<void> {
    const [only, ...more] = this.#buffered;
    if (only === undefined) return;
    const text = more.length === 0 ? only : Buffer.concat(this.#buffered);
    this.#buffered = [];
    this.#bufferedSize = 0;
    const stored = this.#gzip ? await promisify(gzip)(text) : text;
    await file.sink.write(stored);
    file.storedSize += stored.length;
  }
}
