// Short ways to write catalog objects. A test catalog is { databases, tables, functions }, each table with its partitions.
import { EMPTY_STORAGE } from '../../src/model/objects.js';

export function columns(text) {
  return text
    .split(/,\s+/)
    .filter(Boolean)
    .map((column) => {
      const [name, type] = column.split(' ');
      return { name, type };
    });
}

export function storage(fields = 'id bigint, note string', more = {}) {
  return {
    ...EMPTY_STORAGE,
    columns: typeof fields === 'string' ? columns(fields) : fields,
    inputFormat: 'org.apache.hadoop.mapred.TextInputFormat',
    outputFormat: 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat',
    serde: {
      library: 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe',
      parameters: { 'serialization.format': '1' },
    },
    ...more,
  };
}

export function database(name, more = {}) {
  return { name, location: `s3://lake/${name}`, parameters: {}, ...more };
}

export function table(qualified, { parameters, ...more } = {}) {
  const [databaseName, name] = qualified.split('.');
  return {
    ...{ database: databaseName, name, type: 'EXTERNAL_TABLE', owner: 'etl', retention: 0 },
    ...{ location: `s3://lake/${databaseName}/${name}`, storage: storage(), partitionKeys: [] },
    parameters: more.type ? { ...parameters } : { EXTERNAL: 'TRUE', ...parameters },
    ...more,
  };
}

export function view(qualified, text, more = {}) {
  return table(qualified, {
    type: 'VIRTUAL_VIEW',
    location: undefined,
    viewOriginalText: text,
    viewExpandedText: text,
    ...more,
  });
}

/** Each of `partitions` is a value, a list of values, or { values, ...fields }. */
export function partitioned(qualified, partitions, more = {}) {
  const base = table(qualified, { partitionKeys: columns('day string'), ...more });
  return {
    ...base,
    partitions: partitions.map((entry) => {
      const { values, ...fields } = entry.values && !Array.isArray(entry) ? entry : { values: [entry].flat() };
      const folder = Buffer.from(values.join()).toString('hex');
      return { values, location: `${base.location}/p${folder}`, storage: base.storage, parameters: {}, ...fields };
    }),
  };
}

export function udf(qualified, more = {}) {
  const [databaseName, name] = qualified.split('.');
  return { database: databaseName, name, className: 'com.example.Udf', owner: 'etl', resources: [], ...more };
}

/** Sorts objects into a catalog, adding a database for whatever lacks one. */
export function catalog(...objects) {
  const [tables, functions] = ['partitionKeys', 'resources'].map((field) =>
    objects.filter((object) => field in object),
  );
  const databases = objects.filter((object) => !('database' in object));
  for (const { database: name } of [...tables, ...functions]) {
    if (!databases.some((known) => known.name === name)) databases.push(database(name));
  }
  return { databases, tables, functions };
}

export const numbers = (count, first = 0) => Array.from({ length: count }, (_, index) => String(first + index));
