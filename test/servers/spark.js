import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { java } from './hive.js';
import { spark } from './install.js';
import { run } from './processes.js';

const DRIVER = fileURLToPath(new URL('spark_sql.py', import.meta.url));

/** Runs statements in a local Spark whose catalog is a Hive service, and gives the rows of each as sorted text. */
export async function sparkSql({ port }, folder, statements) {
  const env = {
    ...process.env,
    SPARK_LOCAL_IP: '127.0.0.1',
    SPARK_LOCAL_HOSTNAME: 'localhost',
    PATH: `${join(await java(), '..')}:${process.env.PATH}`,
  };
  const output = await run((await spark()).python, [DRIVER, `thrift://127.0.0.1:${port}`, folder], {
    input: JSON.stringify(statements),
    cwd: folder,
    env,
  });
  return JSON.parse(output.trim().split('\n').at(-1));
}
