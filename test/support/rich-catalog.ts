// One of everything that a catalog can hold, with the values that other tools have mangled.
import { catalog, columns, database, partitioned, storage, table, udf, view } from './objects.js';

const AWKWARD_PARAMETERS = Object.fromEntries([
  ['__proto__', 'a key like any other'],
  ['constructor', ''],
  ['audit', '{"ok":"yes"}'],
  ['myKey', "it's \\ a | b"],
  ['mykey', 'line\nbreak\ttab'],
]);

export const RICH = catalog(
  database('shop', { description: "L'entrepôt", parameters: AWKWARD_PARAMETERS }),
  table('shop.events', {
    retention: 7,
    parameters: AWKWARD_PARAMETERS,
    storage: storage(
      [
        ...columns('zeta int, 10 string, alpha array<string>'),
        { name: '2', type: 'struct<a:int>', comment: 'déjà vu' },
      ],
      {
        compressed: true,
        storedAsSubDirectories: true,
        bucketCount: 8,
        bucketColumns: ['zeta', '10'],
        sortColumns: [
          { name: 'zeta', ascending: false },
          { name: '10', ascending: true },
        ],
        skew: {
          columns: ['zeta', '10'],
          values: [
            ['1', 'north'],
            ['2', '3$x'],
          ],
          locations: [{ values: ['1', 'north'], location: 's3://lake/shop/events/north' }],
        },
        parameters: { own: 'value' },
        serde: {
          name: 'events',
          library: storage().serde.library,
          parameters: { 'field.delim': '|', 'escape.delim': '\\', 'collection.delim': '\u0002' },
        },
      },
    ),
  }),
  partitioned('shop.visits', [
    ...[
      '09:30',
      'a/b',
      'a%2Fb',
      'x=y',
      'two words',
      'a+b',
      'é',
      'EU',
      'eu',
      '7',
      '07',
      'null',
      '__HIVE_DEFAULT_PARTITION__',
    ],
    { values: ['cold'], location: 's3://cold/2031/01/05', parameters: AWKWARD_PARAMETERS },
    {
      values: ['old'],
      storage: storage('id int', { serde: { library: 'org.apache.hadoop.hive.ql.io.orc.OrcSerde', parameters: {} } }),
    },
  ]),
  view('shop.recent', "SELECT id FROM shop.visits WHERE note <> 'it''s'\n  AND id > 0"),
  udf('shop.mask', {
    resources: [
      { type: 'JAR', uri: 's3://udfs/mask.jar' },
      { type: 'ARCHIVE', uri: 's3://udfs/data.zip' },
    ],
  }),
  udf('shop.plain'),
);
