import { StorageSharer, skewOf } from '../../../model/normalize.js';
import type { Column, Serde, Skew, Storage } from '../../../model/objects.js';
import { groupBy } from '../../../support/collections.js';
import { allFinished } from '../../../support/concurrency.js';
import type { Session } from '../session.js';
import { among, joined, named, type Sql, sql } from '../sql.js';
import { columnOf, loadLists, loadParameters, NO_PARAMETERS, textOf } from './children.js';

type Text = string | null;

/** What `storageColumns` selects. It comes first in the row of a table or a partition. */
export type StorageRow = readonly [
  sdId: number | null,
  cdId: number | null,
  serdeId: number | null,
  location: Text,
  inputFormat: Text,
  outputFormat: Text,
  bucketCount: number,
  flags: number,
  serdeName: Text,
  library: Text,
  hasSerdeDetails: number,
];

type AnyRow = readonly [...StorageRow, ...unknown[]];

/** Most descriptors have no rows in these. */
const RARE_TABLES = ['SD_PARAMS', 'BUCKETING_COLS', 'SORT_COLS', 'SKEWED_COL_NAMES'] as const;
type RareTable = (typeof RARE_TABLES)[number];

const SERDE_DETAILS = ['DESCRIPTION', 'SERIALIZER_CLASS', 'DESERIALIZER_CLASS', 'SERDE_TYPE'];
const COMPRESSED = 1;
const SUBDIRECTORIES = 2;
const NONE: readonly never[] = [];
const MOST_COLUMN_LISTS_KEPT = 1000;

export function storageColumns(session: Session): Sql {
  const hasDetails = session.has('SERDES', 'SERDE_TYPE')
    ? sql`CASE WHEN COALESCE(r."DESCRIPTION", r."SERIALIZER_CLASS", r."DESERIALIZER_CLASS") IS NOT NULL OR r."SERDE_TYPE" > 0 THEN 1 ELSE 0 END`
    : sql`0`;
  return sql`s."SD_ID", s."CD_ID", s."SERDE_ID", s."LOCATION", s."INPUT_FORMAT", s."OUTPUT_FORMAT", s."NUM_BUCKETS",
    CASE WHEN s."IS_COMPRESSED" THEN ${COMPRESSED} ELSE 0 END + CASE WHEN s."IS_STOREDASSUBDIRECTORIES" THEN ${SUBDIRECTORIES} ELSE 0 END,
    r."NAME", r."SLIB", ${hasDetails}`;
}

/** For an owner aliased `o`. */
export const STORAGE_JOINS = sql`LEFT JOIN "SDS" s ON s."SD_ID" = o."SD_ID" LEFT JOIN "SERDES" r ON r."SERDE_ID" = s."SERDE_ID"`;

/** Builds the storages of page after page of rows. Equal ones come out as one object. */
export class StorageLoader {
  readonly #session: Session;
  readonly #sharer = new StorageSharer();
  #columnLists = new Map<number, readonly Column[]>();

  constructor(session: Session) {
    this.#session = session;
  }

  /** In the order of the rows. */
  async load(rows: readonly AnyRow[]): Promise<(Storage | undefined)[]> {
    const session = this.#session;
    const idsIn = (index: 0 | 1 | 2, some = rows): number[] =>
      some.map((row) => row[index]).filter((id) => id !== null);
    const sdIds = idsIn(0);
    const [columns, serdeParameters, details, used] = await allFinished([
      this.#columns(idsIn(1)),
      loadParameters(session, 'SERDE_PARAMS', idsIn(2)),
      this.#serdeDetails(
        idsIn(
          2,
          rows.filter((row) => row[10]),
        ),
      ),
      this.#usedTables(sdIds),
    ]);
    const idsFor = (table: RareTable): number[] => (used.includes(table) ? sdIds : []);
    const [parameters, buckets, sorts, skews] = await allFinished([
      loadParameters(session, 'SD_PARAMS', idsFor('SD_PARAMS')),
      loadLists(session, 'BUCKETING_COLS', idsFor('BUCKETING_COLS'), textOf),
      loadLists(session, 'SORT_COLS', idsFor('SORT_COLS'), (name: Text, order: number) => ({
        name: name ?? '',
        ascending: order !== 0,
      })),
      this.#skews(idsFor('SKEWED_COL_NAMES')),
    ]);
    const build = ([
      sdId,
      cdId,
      serdeId,
      ,
      inputFormat,
      outputFormat,
      bucketCount,
      flags,
      name,
      library,
    ]: AnyRow): Storage => ({
      columns: columns.get(cdId ?? -1) ?? NONE,
      inputFormat: inputFormat ?? undefined,
      outputFormat: outputFormat ?? undefined,
      compressed: (flags & COMPRESSED) !== 0,
      storedAsSubDirectories: (flags & SUBDIRECTORIES) !== 0,
      bucketCount,
      bucketColumns: buckets.get(sdId ?? -1) ?? NONE,
      sortColumns: sorts.get(sdId ?? -1) ?? NONE,
      serde: {
        name: name ?? undefined,
        library: library ?? undefined,
        parameters: serdeParameters.get(serdeId ?? -1) ?? NO_PARAMETERS,
        details: details.get(serdeId ?? -1),
      },
      parameters: parameters.get(sdId ?? -1) ?? NO_PARAMETERS,
      skew: skews.get(sdId ?? -1),
    });
    return rows.map((row) => (row[0] === null ? undefined : this.#sharer.share(build(row))));
  }

  /** One query that saves up to four. */
  async #usedTables(sdIds: readonly number[]): Promise<RareTable[]> {
    const condition = among('SD_ID', sdIds);
    // Without names of their own, the columns are named for these ids, and the driver compiles and keeps a parser for each.
    const probes = RARE_TABLES.map(
      (table) => sql`(SELECT 1 FROM ${named(table)} WHERE ${condition} LIMIT 1) AS ${named(table)}`,
    );
    const [found = []] = await this.#session.query(sql`SELECT ${joined(probes, ', ')}`);
    return RARE_TABLES.filter((_, index) => found[index] !== null);
  }

  async #columns(cdIds: readonly number[]): Promise<Map<number, readonly Column[]>> {
    if (this.#columnLists.size > MOST_COLUMN_LISTS_KEPT) this.#columnLists = new Map();
    const known = this.#columnLists;
    const missing = [...new Set(cdIds)].filter((id) => !known.has(id));
    for (const [id, columns] of await loadLists(this.#session, 'COLUMNS_V2', missing, columnOf)) known.set(id, columns);
    return known;
  }

  async #skews(allSdIds: readonly number[]): Promise<Map<number, Skew | undefined>> {
    const session = this.#session;
    const columns = await loadLists(session, 'SKEWED_COL_NAMES', allSdIds, textOf);
    const sdIds = [...columns.keys()];
    if (sdIds.length === 0) return new Map();
    const valueIds = await loadLists(session, 'SKEWED_VALUES', sdIds, (id: number) => id);
    const located = await session.query<[number, number, Text]>(
      sql`SELECT "SD_ID", "STRING_LIST_ID_KID", "LOCATION" FROM "SKEWED_COL_VALUE_LOC_MAP" WHERE ${among('SD_ID', sdIds)}`,
    );
    const listIds = [...[...valueIds.values()].flat(), ...located.map(([, id]) => id)];
    const lists = await loadLists(session, 'SKEWED_STRING_LIST_VALUES', listIds, textOf);
    const locations = groupBy(located, ([sdId]) => sdId);
    const skew = (sdId: number): Skew | undefined =>
      skewOf(
        columns.get(sdId) ?? [],
        (valueIds.get(sdId) ?? []).map((id) => lists.get(id) ?? []),
        (locations.get(sdId) ?? []).map(([, id, location]) => ({
          values: lists.get(id) ?? [],
          location: location ?? '',
        })),
      );
    return new Map(sdIds.map((sdId) => [sdId, skew(sdId)]));
  }

  async #serdeDetails(serdeIds: readonly number[]): Promise<Map<number, Serde['details']>> {
    if (serdeIds.length === 0) return new Map();
    const columns = SERDE_DETAILS.map((column) => this.#session.optional('SERDES', 'r', column));
    const rows = await this.#session.query<[number, Text, Text, Text, number | null]>(
      sql`SELECT "SERDE_ID", ${joined(columns, ', ')} FROM "SERDES" r WHERE ${among('SERDE_ID', serdeIds)}`,
    );
    return new Map(
      rows.map(([id, description, serializer, deserializer, type]) => [
        id,
        {
          description: description ?? undefined,
          serializerClass: serializer ?? undefined,
          deserializerClass: deserializer ?? undefined,
          type: type || undefined,
        },
      ]),
    );
  }
}
