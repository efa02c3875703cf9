import {
  DEFAULT_PARTITION,
  partitionKey,
  partitionName,
  qualifiedName,
  valuesInPartitionName,
} from '../../../model/names.js';
import { timeOf } from '../../../model/normalize.js';
import type { Partition, Table } from '../../../model/objects.js';
import { chunks, getOrCreate } from '../../../support/collections.js';
import { allFinished } from '../../../support/concurrency.js';
import type { Session } from '../session.js';
import { among, sql } from '../sql.js';
import { loadLists, loadParameters, NO_PARAMETERS, textOf } from './children.js';
import type { Stored } from './databases.js';
import { STORAGE_JOINS, type StorageLoader, type StorageRow, storageColumns } from './storages.js';

type PartitionRow = [...StorageRow, id: number, name: string | null, created: number, accessed: number];

export async function loadPartitions(
  session: Session,
  table: Stored<Table>,
  ids: readonly number[],
  storageLoader: StorageLoader,
): Promise<Partition[]> {
  const [rows, parameters] = await allFinished([
    session.query<PartitionRow>(
      sql`SELECT ${storageColumns(session)}, o."PART_ID", o."PART_NAME", o."CREATE_TIME", o."LAST_ACCESS_TIME"
          FROM "PARTITIONS" o ${STORAGE_JOINS} WHERE ${among('o.PART_ID', ids)}`,
    ),
    loadParameters(session, 'PARTITION_PARAMS', ids),
  ]);
  const [storages, values] = await allFinished([
    storageLoader.load(rows),
    loadValues(
      session,
      table,
      rows.map((row) => [row[11], row[12] ?? '']),
    ),
  ]);
  return rows.map((row, index) => ({
    values: values[index] ?? [],
    location: row[3] ?? undefined,
    storage: storages[index],
    parameters: parameters.get(row[11]) ?? NO_PARAMETERS,
    createTime: timeOf(row[13]),
    lastAccessTime: timeOf(row[14]),
  }));
}

/**
 * A name in Hive's form spells out the values, which saves reading a row for each. The rows are read where it may not:
 * the default partition's name also stands for an empty value, and some importers write names in a form of their own.
 */
async function loadValues(
  session: Session,
  { id: tableId, object: table }: Stored<Table>,
  partitions: readonly (readonly [id: number, name: string, ...unknown[]])[],
): Promise<string[][]> {
  const keys = table.partitionKeys;
  const spelt = partitions.map(([, name]) =>
    name.includes(DEFAULT_PARTITION) ? undefined : valuesInPartitionName(keys, name),
  );
  const unsure = partitions.filter((_, index) => spelt[index] === undefined).map(([id]) => id);
  const stored = await loadLists(session, 'PARTITION_KEY_VALS', unsure, textOf);
  return partitions.map(([id, name], index) => {
    const values = spelt[index] ?? stored.get(id) ?? [];
    if (spelt[index] === undefined && partitionName(keys, values) !== name) {
      const names = getOrCreate(session.metastore.irregularNames, tableId, () => {
        session.metastore.warn(
          `${qualifiedName(table)} has partitions that Hive cannot find by name, such as "${name}".`,
        );
        return new Map();
      });
      names.set(partitionKey({ values }), name);
    }
    return values;
  });
}

export interface PartitionIds {
  readonly id: number;
  readonly sdId: number | null;
}

/** The rows of those of the partitions that exist, by `partitionKey`. */
export async function findPartitions(
  session: Session,
  table: Stored<Table>,
  valueLists: readonly (readonly string[])[],
): Promise<Map<string, PartitionIds>> {
  const irregular = session.metastore.irregularNames.get(table.id);
  const names = valueLists
    .map((values) => irregular?.get(partitionKey({ values })) ?? partitionName(table.object.partitionKeys, values))
    .filter((name) => session.couldHold('PARTITIONS', 'PART_NAME', name));
  const wanted = new Set(valueLists.map((values) => partitionKey({ values })));
  const found = new Map<string, PartitionIds>();
  for (const some of chunks(names, 500)) {
    const rows = await session.query<[number, string, number | null]>(
      sql`SELECT "PART_ID", "PART_NAME", "SD_ID" FROM "PARTITIONS" WHERE "TBL_ID" = ${table.id} AND "PART_NAME" IN (${some})`,
    );
    const values = await loadValues(session, table, rows);
    for (const [index, [id, , sdId]] of rows.entries()) {
      const key = partitionKey({ values: values[index] ?? [] });
      if (wanted.has(key)) found.set(key, { id, sdId });
    }
  }
  return found;
}
