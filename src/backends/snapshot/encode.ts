// From the model to lines in the dialect that AWS's script exports from Glue, so that its importer reads them.
// Equal objects give equal text, which is what makes a table's digest mean something.
import type { CatalogFunction, Column, Database, Parameters, Partition, Storage, Table } from '../../model/objects.js';
import { packSkew } from '../../model/skew-packing.js';
import { compareText, getOrCreate } from '../../support/collections.js';

const json = JSON.stringify;

function time(seconds: number | undefined): string | undefined {
  return seconds === undefined ? undefined : `${seconds}000`;
}

function sorted(parameters: Parameters): Parameters {
  const keys = Object.keys(parameters);
  if (keys.every((key, index) => index === 0 || (keys[index - 1] as string) < key)) return parameters;
  return Object.fromEntries(Object.entries(parameters).sort(([a], [b]) => compareText(a, b)));
}

function column({ name, type, comment, parameters }: Column): object {
  return { name, type, comment, parameters: parameters && sorted(parameters) };
}

function storageFields(storage: Storage): object {
  const { serde } = storage;
  const skew = storage.skew && packSkew(storage.skew);
  return {
    inputFormat: storage.inputFormat,
    outputFormat: storage.outputFormat,
    compressed: storage.compressed,
    storedAsSubDirectories: storage.storedAsSubDirectories,
    numberOfBuckets: storage.bucketCount,
    bucketColumns: storage.bucketColumns,
    columns: storage.columns.map(column),
    parameters: sorted(storage.parameters),
    serdeInfo: {
      name: serde.name,
      serializationLibrary: serde.library,
      parameters: sorted(serde.parameters),
      details: serde.details,
    },
    sortColumns: storage.sortColumns.map(({ name, ascending }) => ({ column: name, order: Number(ascending) })),
    skewedInfo: skew && {
      skewedColumnNames: skew.columns,
      skewedColumnValues: skew.values,
      skewedColumnValueLocationMaps: skew.locations,
    },
    glue: storage.glue,
  };
}

export function encodeDatabase(database: Database): string {
  const { name, description, ownerType, link, glue } = database;
  const item = {
    name,
    description,
    locationUri: database.location,
    parameters: sorted(database.parameters),
    managedLocationUri: database.managedLocation,
    ownerName: database.owner,
    ownerType,
    createTime: time(database.createTime),
    link,
    glue,
  };
  return `${json({ type: 'database', item })}\n`;
}

export function encodeTable(table: Table): string {
  const { name, owner, ownerType, retention, location, storage, viewOriginalText, viewExpandedText } = table;
  const item = {
    name,
    createTime: time(table.createTime),
    lastAccessTime: time(table.lastAccessTime),
    owner,
    retention,
    tableType: table.type,
    viewOriginalText,
    viewExpandedText,
    parameters: sorted(table.parameters),
    partitionKeys: table.partitionKeys.map(column),
    storageDescriptor: storage && { location, ...storageFields(storage) },
    ownerType,
    rewriteEnabled: table.rewriteEnabled,
    partitionIndexes: table.partitionIndexes,
    link: table.link,
    glue: table.glue,
    constraints: table.constraints,
    statistics: table.statistics?.length ? table.statistics : undefined,
  };
  return `${json({ type: 'table', database: table.database, item })}\n`;
}

const NEEDS_ESCAPE = /["\\\x00-\x1f\ud800-\udfff]/;

/** As `JSON.stringify` would give it, which takes several times as long for short text. */
function quoted(text: string): string {
  return NEEDS_ESCAPE.test(text) ? json(text) : `"${text}"`;
}

function parametersText(parameters: Parameters): string {
  let text = '';
  for (const key of Object.keys(sorted(parameters))) {
    text += `${text && ','}${quoted(key)}:${quoted(parameters[key] as string)}`;
  }
  return `{${text}}`;
}

/** A function for the partitions of one table. Most of a line is its storage, which is encoded once. */
export function partitionEncoder({ database, name }: Table): (partitions: readonly Partition[]) => Buffer {
  const start = `{"type":"partition","database":${json(database)},"table":${json(name)},"item":{"namespaceName":${json(database)},"tableName":${json(name)},`;
  const endings = new WeakMap<Storage, Buffer>();
  const endingWithoutStorage = Buffer.from('}}\n');
  const beginning = ({
    values,
    location,
    storage,
    parameters,
    createTime,
    lastAccessTime,
    statistics,
    glue,
  }: Partition): string => {
    let text = `${start}"values":[${values.map(quoted).join()}]`;
    if (createTime !== undefined) text += `,"creationTime":"${time(createTime)}"`;
    if (lastAccessTime !== undefined) text += `,"lastAccessTime":"${time(lastAccessTime)}"`;
    text += `,"parameters":${parametersText(parameters)}`;
    if (statistics?.length) text += `,"statistics":${json(statistics)}`;
    if (glue !== undefined) text += `,"glue":${json(glue)}`;
    if (storage === undefined) return text;
    return `${text},"storageDescriptor":{${location === undefined ? '' : `"location":${quoted(location)},`}`;
  };
  const ending = ({ storage }: Partition): Buffer =>
    storage
      ? getOrCreate(endings, storage, () => Buffer.from(`${json(storageFields(storage)).slice(1)}}}\n`))
      : endingWithoutStorage;
  return (partitions) => {
    const pieces = partitions.map((partition) => [beginning(partition), ending(partition)] as const);
    // A UTF-16 unit takes at most three bytes.
    const bytes = Buffer.allocUnsafe(pieces.reduce((size, [text, rest]) => size + text.length * 3 + rest.length, 0));
    let size = 0;
    for (const [text, rest] of pieces) {
      size += bytes.write(text, size);
      bytes.set(rest, size);
      size += rest.length;
    }
    return bytes.subarray(0, size);
  };
}

export function encodeFunction(definition: CatalogFunction): string {
  const { database, name, className, owner, ownerType, createTime, resources, glue } = definition;
  const resourceUris = resources.map(({ type, uri }) => ({ resourceType: type, uri }));
  const item = { name, className, ownerName: owner, ownerType, createTime: time(createTime), resourceUris, glue };
  return `${json({ type: 'function', database, item })}\n`;
}
