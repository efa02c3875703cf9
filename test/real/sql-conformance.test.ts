import { conformance } from '../conformance/suite.js';
import { newMetastore } from './metastores.js';

const EVERY_PAIR = ['mariadb', 'mysql', 'postgres'].flatMap((engine) =>
  ['2.3', '3.1', '4.0'].map((version) => [engine, version]),
);
/** With the case below, these still meet each database and each schema. */
const FEW_PAIRS = [
  ['mariadb', '2.3'],
  ['mysql', '4.0'],
  ['postgres', '2.3'],
  ['postgres', '4.0'],
];
const CASES = [
  ...(process.env.METAFERRY_TEST_PAIRS === 'few' ? FEW_PAIRS : EVERY_PAIR),
  ['mariadb', '3.1', { lowerCase: true }],
];

for (const [engine, version, options] of CASES) {
  let metastore;
  conformance(`${engine}, Hive ${version}${options ? ', lower-case tables' : ''}`, {
    async empty() {
      metastore ??= await newMetastore(engine, version, options);
      return metastore.empty();
    },
    damage: () => metastore.damage(),
    generatedRuns: 4,
  });
}
