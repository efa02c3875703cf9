// The reader has the server compare partitions' storages, where a collation must not hide a difference.
import { expect, test } from 'vitest';
import { essence, newSqlite, put, readAll } from '../support/catalogs.js';
import { catalog, numbers, partitioned, storage } from '../support/objects.js';
import { newMetastore } from './metastores.js';

const { serde, inputFormat } = storage();
const withSerde = (fields) => ({ serde: { ...serde, ...fields } });
const withEntries = (parameters) => withSerde({ parameters });
const USUAL = withEntries({ delim: 'x' });
const ODDITIES = [
  withEntries({ delim: 'X' }),
  withEntries({ delim: 'x ' }),
  withEntries({ DELIM: 'x' }),
  withEntries({ delim: 'x', more: '' }),
  withEntries({}),
  withSerde({ ...USUAL.serde, library: serde.library.toUpperCase() }),
  withSerde({ ...USUAL.serde, name: '' }),
  withSerde({ ...USUAL.serde, details: { description: 'odd' } }),
  { ...USUAL, inputFormat: inputFormat.toUpperCase() },
  { ...USUAL, outputFormat: undefined },
];

async function openIgnoringCase(engine) {
  const metastore = await newMetastore(engine, '3.1');
  if (engine !== 'postgres') {
    for (const table of ['SERDES', 'SERDE_PARAMS', 'SDS']) {
      await metastore.query(`ALTER TABLE "${table}" CONVERT TO CHARACTER SET latin1 COLLATE latin1_swedish_ci`);
    }
  }
  return metastore.address;
}

test.each(['mariadb', 'mysql', 'postgres', 'sqlite'])(
  '%s: reads the one partition in 120 that differs',
  async (engine) => {
    const address = engine === 'sqlite' ? newSqlite() : await openIgnoringCase(engine);
    const tableWith = (name, usual, odd) =>
      partitioned(
        `shop.${name}`,
        numbers(120).map((day) => (day === '77' ? { values: [day], storage: storage(undefined, odd) } : day)),
        { storage: storage(undefined, usual) },
      );
    const objects = catalog(
      ...ODDITIES.map((odd, index) => tableWith(`odd${index}`, USUAL, odd)),
      tableWith('alike', USUAL, USUAL),
      // In latin1, the second has the bytes that the first has in UTF-8.
      tableWith('accents', withEntries({ delim: 'é' }), withEntries({ delim: 'Ã©' })),
    );
    await put(address, objects);
    expect(essence(await readAll(address))).toEqual(essence(objects));
  },
);
