import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { FAST_START } from './hive.js';
import { java } from './hive-classes.js';
import { spark } from './install.js';
import { freePort, run, startServer } from './processes.js';

const LAUNCHER = fileURLToPath(new URL('../../deploy/metaferry_spark.py', import.meta.url));
const DRIVER = fileURLToPath(new URL('spark_sql.py', import.meta.url));

async function sparkEnvironment() {
  return {
    ...process.env,
    SPARK_LOCAL_IP: '127.0.0.1',
    SPARK_LOCAL_HOSTNAME: 'localhost',
    JAVA_TOOL_OPTIONS: FAST_START.join(' '),
    PATH: `${process.env.PATH}:${join(await java(), '..')}`,
  };
}

/** A standalone master with workers of one core each. Each worker leads a process group, so that it dies as a machine would. */
export async function startCluster(folder, workers) {
  const { python, jars } = await spark();
  const home = join(jars, '..');
  const env = {
    ...(await sparkEnvironment()),
    SPARK_HOME: home,
    PYSPARK_PYTHON: python,
  };
  const port = await freePort();
  const master = `spark://127.0.0.1:${port}`;
  const daemon = async (role, name, sign, ...args) => {
    const log = join(folder, `${name}.log`);
    const ready = async () => readFileSync(log, 'utf8').includes(sign);
    const command = [
      `org.apache.spark.deploy.${role}`,
      '--host',
      '127.0.0.1',
      '--webui-port',
      String(await freePort()),
      ...args,
    ];
    return startServer(join(home, 'bin/spark-class'), command, { log, ready, env, detached: true });
  };
  const stops = [await daemon('master.Master', 'master', 'elected leader', '--port', String(port))];
  for (let index = 0; index < workers; index++) {
    stops.push(
      await daemon(
        'worker.Worker',
        `worker-${index}`,
        'Successfully registered',
        '--cores',
        '1',
        '--memory',
        '1g',
        '--work-dir',
        join(folder, `work-${index}`),
        master,
      ),
    );
  }
  const settings = {
    'spark.ui.enabled': false,
    'spark.executor.memory': '512m',
    'spark.log.level': 'WARN',
  };
  const options = ['--master', master, ...Object.entries(settings).flatMap((pair) => ['--conf', pair.join('=')])];
  return {
    submit: (args, variables) =>
      new Promise((resolve) => {
        execFile(
          join(home, 'bin/spark-submit'),
          [...options, LAUNCHER, ...args],
          { env: { ...env, ...variables }, cwd: folder, maxBuffer: 1 << 28 },
          (error, stdout, stderr) => resolve({ code: error?.code ?? 0, output: stderr + stdout }),
        );
      }),
    killWorker: () => stops.pop()(),
    stop: () => Promise.all(stops.map((stop) => stop())),
  };
}

/** Runs statements in a local Spark whose catalog is a Hive service, and gives the rows of each as sorted text. */
export async function sparkSql({ port }, folder, statements) {
  const env = await sparkEnvironment();
  const output = await run((await spark()).python, [DRIVER, `thrift://127.0.0.1:${port}`, folder], {
    input: JSON.stringify(statements),
    cwd: folder,
    env,
  });
  return JSON.parse(output.trim().split('\n').at(-1));
}
