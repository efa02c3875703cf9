import { type PageRef, putPage } from '../../catalog/partition-pages.js';
import { StorageSharer } from '../../model/normalize.js';
import type { CatalogFunction, Database, ObjectKind, Partition, Table } from '../../model/objects.js';
import { placeOf } from '../../storage/files.js';
import { MetaferryError } from '../../support/errors.js';
import { type Fields, ShapeError } from '../../support/fields.js';
import type { Spool, Spooled } from '../../support/spool.js';
import { listSome } from '../../support/text.js';
import { decodeDatabase, decodeFunction, decodePartition, decodeTable } from './decode.js';
import type { Layout } from './layout.js';
import { MEND, readItems } from './lines.js';
import { MANIFEST } from './manifest.js';

export interface TableContents {
  readonly table: Spooled<Table>;
  readonly isPartitioned: boolean;
  readonly pages: PageRef[];
  partitions: number;
}

export interface DatabaseContents {
  readonly database: Database;
  readonly tables: Map<string, TableContents>;
  readonly functions: CatalogFunction[];
}

const MOST_HELD = 20_000;
const PAGE_SIZE = 1000;

/** Reads and checks a whole snapshot, and sorts it by table into a spool: its lines may come in any order. */
export async function loadContents(
  layout: Layout,
  spool: Spool,
  { warn, signal }: { warn: (message: string) => void; signal?: AbortSignal },
): Promise<Map<string, DatabaseContents>> {
  const loader = new Loader(spool);
  const counts = { database: 0, table: 0, partition: 0, function: 0 };
  for (const file of layout.files) {
    await readItems(file, signal, (item, line) => {
      counts[file.kind]++;
      loader[file.kind](item, line);
    });
  }
  loader.flush();
  for (const [kind, count] of Object.entries(layout.manifest?.counts ?? {}) as [ObjectKind, number][]) {
    if (counts[kind] === count) continue;
    throw new MetaferryError(
      'damaged',
      `${placeOf(layout.store, MANIFEST)} counts ${count} of kind ${kind}, and its files hold ${counts[kind]}.`,
      MEND,
    );
  }
  if (loader.guessedKeys.length > 0) {
    warn(
      `The export has lost the types of these partition keys, so they are read as string: ${listSome(loader.guessedKeys)}.`,
    );
  }
  return loader.databases;
}

class Loader {
  readonly databases = new Map<string, DatabaseContents>();
  readonly guessedKeys: string[] = [];
  readonly #spool: Spool;
  readonly #held = new Map<TableContents, { partitions: Partition[]; sharer: StorageSharer }>();
  #heldCount = 0;

  constructor(spool: Spool) {
    this.#spool = spool;
  }

  database(item: Fields): void {
    const database = decodeDatabase(item);
    if (this.databases.has(database.name)) throw new ShapeError(`the database ${database.name} is there twice`);
    this.databases.set(database.name, { database, tables: new Map(), functions: [] });
  }

  table(item: Fields, line: Fields): void {
    const { database, tables } = this.#databaseOf(line);
    const table = decodeTable(database.name, item, (key) =>
      this.guessedKeys.push(`${database.name}.${item.name('name')}.${key}`),
    );
    if (tables.has(table.name)) throw new ShapeError(`the table ${database.name}.${table.name} is there twice`);
    tables.set(table.name, {
      table: this.#spool.put(table),
      isPartitioned: table.partitionKeys.length > 0,
      pages: [],
      partitions: 0,
    });
  }

  partition(item: Fields, line: Fields): void {
    const name = line.name('table');
    const table = findByName(this.#databaseOf(line).tables, name);
    if (!table) throw new ShapeError(`the snapshot lacks this partition's table, ${line.name('database')}.${name}`);
    if (!table.isPartitioned)
      throw new ShapeError(`this partition's table, ${line.name('database')}.${name}, has no partition keys`);
    const held = this.#held.get(table) ?? { partitions: [], sharer: new StorageSharer() };
    this.#held.set(table, held);
    held.partitions.push(decodePartition(item, (storage) => held.sharer.share(storage)));
    table.partitions++;
    if (++this.#heldCount >= MOST_HELD) this.flush();
    else if (held.partitions.length >= PAGE_SIZE) this.#flushTable(table, held.partitions);
  }

  function(item: Fields, line: Fields): void {
    const { database, functions } = this.#databaseOf(line);
    functions.push(decodeFunction(database.name, item));
  }

  flush(): void {
    for (const [table, { partitions }] of this.#held) this.#flushTable(table, partitions);
  }

  #flushTable(table: TableContents, partitions: readonly Partition[]): void {
    table.pages.push(putPage(this.#spool, partitions));
    this.#heldCount -= partitions.length;
    this.#held.delete(table);
  }

  #databaseOf(line: Fields): DatabaseContents {
    const found = findByName(this.databases, line.name('database'));
    if (!found) throw new ShapeError(`the snapshot lacks this line's database, ${line.name('database')}`);
    return found;
  }
}

function findByName<T>(entries: ReadonlyMap<string, T>, name: string): T | undefined {
  return entries.get(name) ?? [...entries].find(([other]) => other.toLowerCase() === name.toLowerCase())?.[1];
}
