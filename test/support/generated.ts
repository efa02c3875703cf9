// Random catalogs over a few names, so that any two overlap and differ in every way that a sync has to handle.
import fc from 'fast-check';
import { columns, database, storage, table, udf, view } from './objects.js';

const text = fc.constantFrom(
  'a',
  'B',
  'é',
  "it's",
  'back\\slash',
  '{"k":"v"}',
  '50%',
  'x=y/z',
  ' lead',
  '\u0002',
  '"; DROP TABLE TBLS; --',
);
const comment = fc.constantFrom(undefined, 'plain', "l'été");
const parameters = fc
  .array(
    fc.tuple(fc.constantFrom('k', 'K', '__proto__', 'constructor', '10', 'a.b'), fc.oneof(text, fc.constant(''))),
    { maxLength: 3 },
  )
  .map(Object.fromEntries);
const some = (names, arbitrary) => fc.subarray(names).chain((chosen) => fc.tuple(...chosen.map(arbitrary)));

const columnList = fc
  .shuffledSubarray(['zeta', 'c10', 'alpha', 'c2'], { minLength: 1 })
  .chain((names) =>
    fc.tuple(
      ...names.map((name) =>
        fc.record({ name: fc.constant(name), type: fc.constantFrom('string', 'varchar(9)'), comment }),
      ),
    ),
  );

const storages = fc
  .record({
    fields: columnList,
    serdeParameters: parameters,
    own: parameters,
    bucketed: fc.boolean(),
    skewed: fc.boolean(),
    compressed: fc.boolean(),
  })
  .map(({ fields, serdeParameters, own, bucketed, skewed, compressed }) => {
    const { name } = fields[0];
    return storage(fields, {
      compressed,
      parameters: own,
      serde: { library: storage().serde.library, parameters: serdeParameters },
      ...(bucketed && { bucketCount: 4, bucketColumns: [name], sortColumns: [{ name, ascending: compressed }] }),
      ...(skewed && {
        skew: { columns: [name], values: [['1$x'], ['y']], locations: [{ values: ['y'], location: 's3://lake/skew' }] },
      }),
    });
  });

const location = (name) => fc.constantFrom('one', 'two').map((folder) => `s3://lake/${folder}/${name}`);

function tables(name) {
  const plain = fc
    .record({
      location: location(name),
      storage: storages,
      parameters,
      keys: fc.constantFrom('', 'day string', 'day string, zone string'),
    })
    .chain(({ keys, ...fields }) => {
      const partitionKeys = columns(keys);
      const partition = (value) =>
        fc.record({
          values: fc.constant(partitionKeys.map(() => value)),
          location: location(`${name}/${Buffer.from(value).toString('hex')}`),
          storage: fc.oneof(fc.constant(fields.storage), storages),
          parameters,
        });
      const partitions = keys
        ? some(['1', '01', 'a/b', 'EU', 'eu', '__HIVE_DEFAULT_PARTITION__'], partition)
        : fc.constant(undefined);
      return partitions.map((list) => ({ ...table(name, { ...fields, partitionKeys }), partitions: list }));
    });
  return fc.oneof(
    { weight: 4, arbitrary: plain },
    text.map((body) => view(name, `SELECT ${body}`)),
  );
}

const functions = (name) =>
  fc
    .record({
      className: fc.constantFrom('a.A', 'b.B'),
      resources: fc.subarray([
        { type: 'JAR', uri: 's3://udfs/a.jar' },
        { type: 'FILE', uri: 's3://udfs/b.txt' },
      ]),
    })
    .map((fields) => udf(name, fields));

/** Each has one table that is always there, because an empty source never causes a drop. */
export const catalogs = some(['shop', 'logs'], (name) =>
  fc.record({
    database: fc
      .record({ description: fc.constantFrom('one', "l'autre"), parameters })
      .map((fields) => database(name, fields)),
    tables: some([`${name}.t1`, `${name}.t2`, `${name}.t3`], tables),
    functions: some([`${name}.f1`, `${name}.f2`], functions),
  }),
).map((parts) => ({
  databases: [database('base'), ...parts.map((part) => part.database)],
  tables: [table('base.always'), ...parts.flatMap((part) => part.tables)],
  functions: parts.flatMap((part) => part.functions),
}));
