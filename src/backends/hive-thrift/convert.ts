// Between the model and Hive's structs, in both directions.
import { nowInSeconds, type StorageSharer, skewOf, timeOf } from '../../model/normalize.js';
import {
  type CatalogFunction,
  type Column,
  type Database,
  type OwnerType,
  type Partition,
  RESOURCE_TYPES,
  type Storage,
  type Table,
} from '../../model/objects.js';
import type { WireDatabase, WireFunction, WirePartition, WireStorage, WireTable } from './structs.js';

/** Hive's `PrincipalType` counts from 1. */
const OWNER_TYPES = [undefined, 'ROLE', 'GROUP'] as const;
const JAVA_FUNCTION = 1;
const REMOTE_DATABASE = 2;

const readOwnerType = (type = 1): OwnerType | undefined => OWNER_TYPES[type - 1];
const writeOwnerType = (type: OwnerType | undefined): number => OWNER_TYPES.indexOf(type) + 1;
const readColumns = (columns: WireStorage['cols'] = []): Column[] =>
  columns.map(({ name = '', type = '', comment }) => ({ name, type, comment }));

function readStorage({ serdeInfo: serde = {}, skewedInfo: skew = {}, ...sd }: WireStorage): Storage {
  const details = {
    description: serde.description,
    serializerClass: serde.serializerClass,
    deserializerClass: serde.deserializerClass,
    type: serde.serdeType || undefined,
  };
  return {
    columns: readColumns(sd.cols),
    inputFormat: sd.inputFormat,
    outputFormat: sd.outputFormat,
    compressed: sd.compressed ?? false,
    storedAsSubDirectories: sd.storedAsSubDirectories ?? false,
    bucketCount: sd.numBuckets ?? 0,
    bucketColumns: sd.bucketCols ?? [],
    sortColumns: sd.sortCols?.map(({ col = '', order }) => ({ name: col, ascending: order !== 0 })) ?? [],
    serde: {
      name: serde.name,
      library: serde.serializationLib,
      parameters: serde.parameters ?? {},
      details: Object.values(details).some(Boolean) ? details : undefined,
    },
    parameters: sd.parameters ?? {},
    skew: skewOf(
      skew.names ?? [],
      skew.values ?? [],
      skew.locations?.map(([values, location]) => ({ values, location })) ?? [],
    ),
  };
}

function writeStorage({ storage, location }: Table | Partition): WireStorage | undefined {
  if (storage === undefined) return undefined;
  const { serde, skew } = storage;
  const { type: serdeType, ...details } = serde.details ?? {};
  return {
    cols: storage.columns,
    location,
    inputFormat: storage.inputFormat,
    outputFormat: storage.outputFormat,
    compressed: storage.compressed,
    storedAsSubDirectories: storage.storedAsSubDirectories,
    numBuckets: storage.bucketCount,
    bucketCols: storage.bucketColumns,
    sortCols: storage.sortColumns.map(({ name, ascending }) => ({ col: name, order: Number(ascending) })),
    serdeInfo: {
      name: serde.name,
      serializationLib: serde.library,
      parameters: serde.parameters,
      ...details,
      serdeType,
    },
    parameters: storage.parameters,
    skewedInfo: {
      names: skew?.columns ?? [],
      values: skew?.values ?? [],
      locations: skew?.locations.map((entry) => [entry.values, entry.location]) ?? [],
    },
  };
}

export function readDatabase(database: WireDatabase): Database {
  return {
    name: database.name ?? '',
    description: database.description,
    location: database.locationUri,
    managedLocation: database.managedLocationUri,
    owner: database.ownerName,
    ownerType: readOwnerType(database.ownerType),
    createTime: timeOf(database.createTime),
    parameters: database.parameters ?? {},
    link:
      database.type === REMOTE_DATABASE ? `a remote database of the connector ${database.connectorName}` : undefined,
  };
}

export function writeDatabase(
  { name, description, location, managedLocation, owner, ownerType, parameters }: Database,
  catalogName: string | undefined,
): WireDatabase {
  return {
    name,
    description,
    locationUri: location,
    managedLocationUri: managedLocation,
    ownerName: owner,
    ownerType: writeOwnerType(ownerType),
    parameters,
    catalogName,
  };
}

export function readTable(table: WireTable): Table {
  return {
    database: table.dbName ?? '',
    name: table.tableName ?? '',
    type: table.tableType,
    owner: table.owner,
    ownerType: readOwnerType(table.ownerType),
    createTime: timeOf(table.createTime),
    lastAccessTime: timeOf(table.lastAccessTime),
    retention: table.retention ?? 0,
    location: table.sd?.location,
    storage: table.sd && readStorage(table.sd),
    partitionKeys: readColumns(table.partitionKeys),
    parameters: table.parameters ?? {},
    viewOriginalText: table.viewOriginalText,
    viewExpandedText: table.viewExpandedText,
    rewriteEnabled: table.rewriteEnabled || undefined,
  };
}

export function writeTable(table: Table, catName: string | undefined): WireTable {
  const {
    owner,
    createTime,
    lastAccessTime,
    retention,
    partitionKeys,
    parameters,
    viewOriginalText,
    viewExpandedText,
    rewriteEnabled,
  } = table;
  return {
    catName,
    dbName: table.database,
    tableName: table.name,
    tableType: table.type,
    sd: writeStorage(table),
    owner,
    ownerType: writeOwnerType(table.ownerType),
    createTime,
    lastAccessTime,
    retention,
    partitionKeys,
    parameters,
    viewOriginalText,
    viewExpandedText,
    rewriteEnabled,
  };
}

export function readPartition(
  { values = [], sd, parameters = {}, createTime, lastAccessTime }: WirePartition,
  sharer: StorageSharer,
): Partition {
  return {
    values,
    location: sd?.location,
    storage: sd && sharer.share(readStorage(sd)),
    parameters,
    createTime: timeOf(createTime),
    lastAccessTime: timeOf(lastAccessTime),
  };
}

export function writePartition(table: Table, partition: Partition, catName: string | undefined): WirePartition {
  const { values, parameters, createTime, lastAccessTime } = partition;
  return {
    catName,
    dbName: table.database,
    tableName: table.name,
    values,
    sd: writeStorage(partition),
    parameters,
    createTime,
    lastAccessTime,
  };
}

export function readFunction(definition: WireFunction): CatalogFunction {
  return {
    database: definition.dbName ?? '',
    name: definition.functionName ?? '',
    className: definition.className,
    owner: definition.ownerName,
    ownerType: readOwnerType(definition.ownerType),
    createTime: timeOf(definition.createTime),
    resources:
      definition.resourceUris?.map(({ resourceType = 1, uri = '' }) => ({
        type: RESOURCE_TYPES[resourceType - 1] ?? 'JAR',
        uri,
      })) ?? [],
  };
}

export function writeFunction(
  { database, name, className, owner, ownerType, createTime, resources }: CatalogFunction,
  catName: string | undefined,
): WireFunction {
  return {
    catName,
    dbName: database,
    functionName: name,
    className,
    functionType: JAVA_FUNCTION,
    ownerName: owner,
    ownerType: writeOwnerType(ownerType),
    createTime: createTime ?? nowInSeconds(),
    resourceUris: resources.map(({ type, uri }) => ({ resourceType: RESOURCE_TYPES.indexOf(type) + 1, uri })),
  };
}
