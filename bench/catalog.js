import { openTarget } from '../dist/backends/open.js';
import { EMPTY_STORAGE } from '../dist/model/objects.js';

const PARQUET = 'org.apache.hadoop.hive.ql.io.parquet';
const STORAGE = {
  ...EMPTY_STORAGE,
  columns: Array.from({ length: 20 }, (_, index) => ({
    name: `column_${index}`,
    type: index % 2 ? 'string' : 'bigint',
  })),
  inputFormat: `${PARQUET}.MapredParquetInputFormat`,
  outputFormat: `${PARQUET}.MapredParquetOutputFormat`,
  serde: { library: `${PARQUET}.serde.ParquetHiveSerDe`, parameters: { 'serialization.format': '1' } },
};

function partitionOf(table, index) {
  const values = [
    new Date(Date.UTC(2020, 0, 1 + Math.floor(index / 24))).toISOString().slice(0, 10),
    String(index % 24),
  ];
  const parameters = {
    transient_lastDdlTime: String(1.7e9 + index),
    numFiles: '4',
    numRows: String(index * 31),
    totalSize: String(index * 977),
  };
  return {
    values,
    location: `${table.location}/dt=${values[0]}/hour=${values[1]}`,
    storage: STORAGE,
    parameters,
    createTime: 1.7e9 + index,
  };
}

/** Fills a catalog with tables of 20 columns, two partition keys and four parameters a partition. */
export async function fillCatalog(address, { tables, partitions }) {
  const catalog = await openTarget(address, { warn: console.error });
  const writer = await catalog.write();
  await writer.createDatabase({ name: 'bench', location: 's3://lake/bench', parameters: {} });
  for (let number = 0; number < tables; number++) {
    const table = {
      ...{ database: 'bench', name: `table_${number}`, type: 'EXTERNAL_TABLE', owner: 'etl', retention: 0 },
      ...{ location: `s3://lake/bench/table_${number}`, storage: STORAGE, parameters: { EXTERNAL: 'TRUE' } },
      partitionKeys: [
        { name: 'dt', type: 'string' },
        { name: 'hour', type: 'int' },
      ],
    };
    await writer.createTables([table]);
    for (let first = 0; first < partitions; first += 1000) {
      await writer.createPartitions(
        table,
        Array.from({ length: Math.min(1000, partitions - first) }, (_, index) => partitionOf(table, first + index)),
      );
    }
  }
  await catalog.close();
}
