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
import { among, type Sql, sql } from '../sql.js';
import { loadLists, loadParameters, NO_PARAMETERS, textOf } from './children.js';
import type { Stored } from './databases.js';
import { STORAGE_JOINS, StorageLoader, type StorageRow, storageColumns } from './storages.js';

type PartitionRow = [...StorageRow, id: number, name: string | null, created: number, accessed: number];

const PARTITIONS_PER_PAGE = 1000;

/** No index orders a table's partitions by id in every schema, so for a large table all the ids are read first: 8 bytes each. */
export async function* loadAllPartitions(session: Session, table: Stored<Table>): AsyncIterable<Partition[]> {
  const storages = new StorageLoader(session);
  const few = await selectRows(session, sql`o."TBL_ID" = ${table.id} LIMIT ${PARTITIONS_PER_PAGE + 1}`);
  if (few.length <= PARTITIONS_PER_PAGE) {
    if (few.length > 0) {
      yield await completeRows(
        session,
        table,
        few.sort((a, b) => a[11] - b[11]),
        storages,
      );
    }
    return;
  }
  const ids = Float64Array.from(
    await session.queryIds(sql`SELECT "PART_ID" FROM "PARTITIONS" WHERE "TBL_ID" = ${table.id}`),
  ).sort();
  for (let start = 0; start < ids.length; start += PARTITIONS_PER_PAGE) {
    yield await loadPartitions(session, table, [...ids.subarray(start, start + PARTITIONS_PER_PAGE)], storages);
  }
}

export async function loadPartitions(
  session: Session,
  table: Stored<Table>,
  ids: readonly number[],
  storages = new StorageLoader(session),
): Promise<Partition[]> {
  return completeRows(session, table, await selectRows(session, among('o.PART_ID', ids)), storages);
}

function selectRows(session: Session, condition: Sql): Promise<PartitionRow[]> {
  return session.query<PartitionRow>(
    sql`SELECT ${storageColumns(session)}, o."PART_ID", o."PART_NAME", o."CREATE_TIME", o."LAST_ACCESS_TIME"
        FROM "PARTITIONS" o ${STORAGE_JOINS} WHERE ${condition}`,
  );
}

async function completeRows(
  session: Session,
  table: Stored<Table>,
  rows: readonly PartitionRow[],
  storageLoader: StorageLoader,
): Promise<Partition[]> {
  const [storages, parameters, values] = await allFinished([
    storageLoader.load(rows),
    loadParameters(
      session,
      'PARTITION_PARAMS',
      rows.map((row) => row[11]),
    ),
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
