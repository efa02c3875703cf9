import { ownerTypeOf, type StorageSharer, skewOf, timeOf } from '../../model/normalize.js';
import {
  type CatalogFunction,
  type Column,
  type Database,
  type Partition,
  RESOURCE_TYPES,
  type Storage,
  type Table,
} from '../../model/objects.js';
import { isEmpty, withoutNulls } from '../../model/parameters.js';
import { parseJson } from '../../support/fields.js';
import type { Reply, WireColumn, WireDatabase, WireFunction, WirePartition, WireStorage, WireTable } from './wire.js';

function column({ Name, Type, Comment, Parameters }: WireColumn): Column {
  const parameters = Parameters && !isEmpty(Parameters) ? withoutNulls(Parameters) : undefined;
  return { name: Name ?? '', type: Type ?? '', comment: Comment ?? undefined, parameters };
}

function skewedValues(key: string): string[] {
  const values = parseJson(key);
  return Array.isArray(values) ? values.map(String) : [key];
}

function storage(descriptor: WireStorage, columns = descriptor.Cols?.map(column) ?? []): Storage {
  const { SerDeInfo: serde, SkewedInfo: skew } = descriptor;
  const locations = Object.entries(skew?.SkewedColValueLocationMaps ?? {}).map(([key, location]) => ({
    values: skewedValues(key),
    location,
  }));
  return {
    columns,
    inputFormat: descriptor.InputFormat ?? undefined,
    outputFormat: descriptor.OutputFormat ?? undefined,
    compressed: descriptor.Compressed ?? false,
    storedAsSubDirectories: descriptor.StoredAsSubDirectories ?? false,
    bucketCount: descriptor.NumBuckets ?? 0,
    bucketColumns: descriptor.BucketCols ?? [],
    sortColumns: descriptor.SortCols?.map(({ Col, Order }) => ({ name: Col ?? '', ascending: Order !== 0 })) ?? [],
    serde: {
      name: serde?.Name ?? undefined,
      library: serde?.SerializationLib ?? undefined,
      parameters: withoutNulls(serde?.Parameters),
    },
    parameters: withoutNulls(descriptor.Parameters),
    skew: skewOf(skew?.SkewedColNames ?? [], skew?.SkewedColValues ?? [], locations),
  };
}

export function decodeDatabase(database: WireDatabase): Database {
  return {
    name: database.Name ?? '',
    description: database.Description ?? undefined,
    location: database.LocationUri ?? undefined,
    owner: database.OwnerName ?? undefined,
    ownerType: ownerTypeOf(database.OwnerType),
    createTime: timeOf(database.CreateTime),
    parameters: withoutNulls(database.Parameters),
  };
}

export function decodeTable(database: string, table: WireTable): Table {
  return {
    database,
    name: table.TableName ?? '',
    type: table.TableType || undefined,
    owner: table.Owner ?? undefined,
    ownerType: ownerTypeOf(table.OwnerType),
    createTime: timeOf(table.CreateTime),
    lastAccessTime: timeOf(table.LastAccessTime),
    retention: table.Retention ?? 0,
    location: table.Sd?.Location ?? undefined,
    storage: table.Sd ? storage(table.Sd) : undefined,
    partitionKeys: table.PartitionKeys?.map(column) ?? [],
    parameters: withoutNulls(table.Parameters),
    viewOriginalText: table.ViewOriginalText ?? undefined,
    viewExpandedText: table.ViewExpandedText ?? undefined,
    rewriteEnabled: table.RewriteEnabled || undefined,
  };
}

/** A reply has partitions in two places. Those that share a descriptor hold only the rest of their location. */
export function decodePartitions({ Partitions, PartitionSpecs }: Reply, sharer: StorageSharer): Partition[] {
  const decode = (partition: WirePartition, locationStart: string, columns?: Column[]): Partition => ({
    values: partition.Values ?? [],
    location: locationStart + (partition.Sd?.Location ?? '') || undefined,
    storage: partition.Sd || columns ? sharer.share(storage(partition.Sd ?? {}, columns)) : undefined,
    parameters: withoutNulls(partition.Parameters),
    createTime: timeOf(partition.CreateTime),
    lastAccessTime: timeOf(partition.LastAccessTime),
  });
  const sharing = (PartitionSpecs ?? []).flatMap(({ SharedStorageDescriptor: shared, SharedSDPartitions }) => {
    const columns = shared?.Cols?.map(column);
    return (SharedSDPartitions ?? []).map((partition) => decode(partition, shared?.Location ?? '', columns));
  });
  return [...(Partitions ?? []).map((partition) => decode(partition, '')), ...sharing];
}

export function decodeFunction(database: string, definition: WireFunction): CatalogFunction {
  return {
    database,
    name: definition.FunctionName ?? '',
    className: definition.ClassName ?? undefined,
    owner: definition.OwnerName ?? undefined,
    ownerType: ownerTypeOf(definition.OwnerType),
    createTime: timeOf(definition.CreateTime),
    resources: (definition.ResourceUri ?? []).map(({ ResourceType, Uri }) => ({
      type: RESOURCE_TYPES.find((type) => type === ResourceType?.toUpperCase()) ?? 'JAR',
      uri: Uri ?? '',
    })),
  };
}
