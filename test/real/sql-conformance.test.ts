import { conformance } from '../conformance/suite.js';
import { inFullRun, newMetastore } from './metastores.js';

/** The shorter run still meets each database and each schema. */
const CASES = [
  ['mariadb', '2.3'],
  ['mariadb', '3.1', { lowerCase: true }],
  ['mysql', '4.0'],
  ['postgres', '2.3'],
  ['postgres', '4.2'],
  ...inFullRun(
    ...['3.1', '4.0', '4.2'].map((version) => ['mariadb', version]),
    ...['2.3', '3.1', '4.2'].map((version) => ['mysql', version]),
    ...['3.1', '4.0'].map((version) => ['postgres', version]),
  ),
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
