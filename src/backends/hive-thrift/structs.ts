// The parts of Hive's `hive_metastore.thrift` that we use. Field ids are the same in 2.3, 3.1 and 4.
import {
  binary,
  bool,
  double,
  type Fields,
  i16,
  i32,
  i64,
  list,
  map,
  pairs,
  type StructOf,
  string,
  struct,
  type Type,
  type ValueOf,
} from './wire/types.js';

export const strings = list(string);
const parameters = map(string);
const columns = list(struct({ name: [1, string], type: [2, string], comment: [3, string] }));

export const context = struct({ properties: [1, parameters] });

export const database = struct({
  name: [1, string],
  description: [2, string],
  locationUri: [3, string],
  parameters: [4, parameters],
  ownerName: [6, string],
  ownerType: [7, i32],
  catalogName: [8, string],
  createTime: [9, i32],
  managedLocationUri: [10, string],
  type: [11, i32],
  connectorName: [12, string],
} as const);

const serde = struct({
  name: [1, string],
  serializationLib: [2, string],
  parameters: [3, parameters],
  description: [4, string],
  serializerClass: [5, string],
  deserializerClass: [6, string],
  serdeType: [7, i32],
} as const);

export const storage = struct({
  cols: [1, columns],
  location: [2, string],
  inputFormat: [3, string],
  outputFormat: [4, string],
  compressed: [5, bool],
  numBuckets: [6, i32],
  serdeInfo: [7, serde],
  bucketCols: [8, strings],
  sortCols: [9, list(struct({ col: [1, string], order: [2, i32] }))],
  parameters: [10, parameters],
  skewedInfo: [11, struct({ names: [1, strings], values: [2, list(strings)], locations: [3, pairs(strings, string)] })],
  storedAsSubDirectories: [12, bool],
} as const);

export const table = struct({
  tableName: [1, string],
  dbName: [2, string],
  owner: [3, string],
  createTime: [4, i32],
  lastAccessTime: [5, i32],
  retention: [6, i32],
  sd: [7, storage],
  partitionKeys: [8, columns],
  parameters: [9, parameters],
  viewOriginalText: [10, string],
  viewExpandedText: [11, string],
  tableType: [12, string],
  rewriteEnabled: [15, bool],
  catName: [17, string],
  ownerType: [18, i32],
} as const);

export const partition = struct({
  values: [1, strings],
  dbName: [2, string],
  tableName: [3, string],
  createTime: [4, i32],
  lastAccessTime: [5, i32],
  sd: [6, storage],
  parameters: [7, parameters],
  catName: [9, string],
} as const);

export const hiveFunction = struct({
  functionName: [1, string],
  dbName: [2, string],
  className: [3, string],
  ownerName: [4, string],
  ownerType: [5, i32],
  createTime: [6, i32],
  functionType: [7, i32],
  catName: [9, string],
  resourceUris: [8, list(struct({ resourceType: [1, i32], uri: [2, string] }))],
} as const);

const bounded = <T>(bound: Type<T>) =>
  struct({ low: [1, bound], high: [2, bound], nulls: [3, i64], distinct: [4, i64] });
const wrapped = struct({ number: [1, i64] });
const lengths = { maxLength: [1, i64], averageLength: [2, double], nulls: [3, i64] } as const;

export const columnStatistics = struct({
  colName: [1, string],
  colType: [2, string],
  statsData: [
    3,
    struct({
      boolean: [1, struct({ trues: [1, i64], falses: [2, i64], nulls: [3, i64] })],
      long: [2, bounded(i64)],
      double: [3, bounded(double)],
      string: [4, struct({ ...lengths, distinct: [4, i64] })],
      binary: [5, struct(lengths)],
      decimal: [6, bounded(struct({ unscaled: [1, binary], scale: [3, i16] }))],
      date: [7, bounded(wrapped)],
      timestamp: [8, bounded(wrapped)],
    }),
  ],
});

export const statistics = struct({
  statsDesc: [
    1,
    struct({
      isTblLevel: [1, bool],
      dbName: [2, string],
      tableName: [3, string],
      partName: [4, string],
      lastAnalyzed: [5, i64],
      catName: [6, string],
    }),
  ],
  statsObj: [2, list(columnStatistics)],
  engine: [4, string],
});

/** Hive has a struct for each kind of constraint, with one entry a column. They differ only in their field ids. */
export interface ConstraintColumn {
  readonly catName?: string;
  readonly database?: string;
  readonly table?: string;
  readonly column?: string;
  readonly position?: number;
  readonly name?: string;
  readonly value?: string;
  readonly enabled?: boolean;
  readonly validated?: boolean;
  readonly relied?: boolean;
  readonly parentDatabase?: string;
  readonly parentTable?: string;
  readonly parentColumn?: string;
  readonly updateRule?: number;
  readonly deleteRule?: number;
}

const flagsFrom = (id: number) => ({ enabled: [id, bool], validated: [id + 1, bool], relied: [id + 2, bool] }) as const;
const onColumn = { catName: [1, string], database: [2, string], table: [3, string], column: [4, string] } as const;
const withValue = struct({ ...onColumn, value: [5, string], name: [6, string], ...flagsFrom(7) });

export const constraintColumns = {
  primaryKey: struct({
    database: [1, string],
    table: [2, string],
    column: [3, string],
    position: [4, i32],
    name: [5, string],
    ...flagsFrom(6),
    catName: [9, string],
  }),
  foreignKey: struct({
    parentDatabase: [1, string],
    parentTable: [2, string],
    parentColumn: [3, string],
    database: [4, string],
    table: [5, string],
    column: [6, string],
    position: [7, i32],
    updateRule: [8, i32],
    deleteRule: [9, i32],
    name: [10, string],
    ...flagsFrom(12),
    catName: [15, string],
  } as const),
  unique: struct({ ...onColumn, position: [5, i32], name: [6, string], ...flagsFrom(7) }),
  notNull: struct({ ...onColumn, name: [5, string], ...flagsFrom(6) }),
  default: withValue,
  check: withValue,
} as Record<'primaryKey' | 'foreignKey' | 'unique' | 'notNull' | 'default' | 'check', Type<ConstraintColumn>>;

/** What each exception that a method declares means, in the order of their ids from 1. */
export type Outcome = 'missing' | 'exists' | 'refused';

export interface Method<A, R> {
  readonly name: string;
  readonly args: Type<A>;
  readonly result: Type<{ readonly success?: R }>;
  readonly outcomes: readonly Outcome[];
}

export const failure = struct({ message: [1, string], type: [2, i32] });

export function method<const F extends Fields, R = undefined>(
  name: string,
  args: F,
  success: Type<R> | undefined,
  ...outcomes: Outcome[]
): Method<StructOf<F>, R> {
  const failures = Object.fromEntries([1, 2, 3, 4].map((id) => [`failure${id}`, [id, failure] as const]));
  const result = struct({ ...failures, ...(success && { success: [0, success] as const }) }) as Method<F, R>['result'];
  return { name, args: struct(args), result, outcomes };
}

export type WireDatabase = ValueOf<typeof database>;
export type WireStorage = ValueOf<typeof storage>;
export type WireTable = ValueOf<typeof table>;
export type WirePartition = ValueOf<typeof partition>;
export type WireFunction = ValueOf<typeof hiveFunction>;
export type WireStatistics = ValueOf<typeof columnStatistics>;
