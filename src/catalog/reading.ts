import { foldName } from '../model/names.js';
import type { Database, Table } from '../model/objects.js';
import { isPartitioned } from '../model/table-traits.js';
import { allFinished } from '../support/concurrency.js';
import { undefinedIfAbsent } from './batches.js';
import type { CatalogReader } from './catalog.js';

export async function countPartitions(reader: CatalogReader, table: Table): Promise<number> {
  if (!isPartitioned(table)) return 0;
  if (reader.countPartitions) return reader.countPartitions(table);
  let count = 0;
  for await (const page of reader.partitions(table)) count += page.length;
  return count;
}

/** The view of a target that does not exist yet. */
export const EMPTY_READER: CatalogReader = {
  identities: async () => [],
  databases: async () => [],
  async *tables() {},
  table: async () => undefined,
  async *partitions() {},
  partitionsByValues: async () => [],
  tableStatistics: async () => [],
  partitionStatistics: async () => [],
  functions: async () => [],
  close: async () => {},
};

/** Those of the databases that exist, without listing all where that is costly. */
export async function findDatabases(reader: CatalogReader, names: readonly string[]): Promise<Database[]> {
  const { database } = reader;
  if (database === undefined) return (await reader.databases()).filter(({ name }) => names.includes(foldName(name)));
  const found = await allFinished(names.map((name) => database.call(reader, name).catch(undefinedIfAbsent)));
  return found.filter((one) => one !== undefined);
}
