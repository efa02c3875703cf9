import { conformance } from '../conformance/suite.js';
import { newMetastore } from './metastores.js';

const CASES = [
  ...['mariadb', 'mysql', 'postgres'].flatMap((engine) => ['2.3', '3.1', '4.0'].map((version) => [engine, version])),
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
