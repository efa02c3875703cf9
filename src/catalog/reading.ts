import type { Table } from '../model/objects.js';
import { isPartitioned } from '../model/table-traits.js';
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
