// The Java and the classes that each version of Hive's service and client runs on.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cached, condaEnvironment, hiveDistribution, mavenArtifact, program, spark } from './install.js';
import { run } from './processes.js';

const JAVA_SOURCES = fileURLToPath(new URL('java', import.meta.url));
const LISTENER = 'org.apache.hive.hcatalog:hive-hcatalog-server-extensions';
const DRIVERS = ['org.mariadb.jdbc:mariadb-java-client:2.7.12', 'org.postgresql:postgresql:42.7.4'];
const BORROWED =
  /^(hadoop-client|commons-(logging|cli|io|collections|codec|lang-)|httpclient|jakarta.servlet-api|gson)/;
/** `hive-exec` holds the whole service. Its other libraries are those of 4.0. */
const HIVE_4_2 = [
  'org.apache.hive:hive-exec:4.2.0',
  'org.datanucleus:datanucleus-core:6.0.10',
  'org.datanucleus:datanucleus-rdbms:6.0.10',
  'org.datanucleus:datanucleus-api-jdo:6.0.3',
];
const LISTENER_JARS = {
  2.3: [`${LISTENER}:2.3.9`],
  3.1: [`${LISTENER}:3.1.3`, 'org.apache.hive:hive-exec:3.1.3'],
  4.2: [`${LISTENER}:4.2.0`],
};

const jarsIn = (folder) => readdirSync(folder).flatMap((file) => (file.endsWith('.jar') ? [join(folder, file)] : []));
const artifacts = (coordinates) => Promise.all(coordinates.map(mavenArtifact));

export async function java(hiveVersion) {
  if (hiveVersion === '4.2') return join(await condaEnvironment('java-21', 'openjdk=21'), 'bin/java');
  return (await program('javac', 'default-jdk-headless')).replace(/c$/, '');
}

/** Spark's jars hold Hive 2.3.9; the later distributions borrow Hadoop and its helpers from them. */
async function hiveJars(version) {
  if (version === '4.2') {
    const libraries = (await hiveJars('4.0')).filter((jar) => !/^(hive|datanucleus)-/.test(basename(jar)));
    return [...(await artifacts(HIVE_4_2)), ...libraries];
  }
  const sparkJars = jarsIn((await spark()).jars);
  if (version === '2.3') return sparkJars;
  return [
    ...jarsIn(join(await hiveDistribution(version), 'lib')),
    ...sparkJars.filter((jar) => BORROWED.test(basename(jar))),
    ...(await artifacts(['org.slf4j:slf4j-api:1.7.36', 'org.apache.hadoop:hadoop-hdfs:3.3.4'])),
  ];
}

export async function classPath(version) {
  const jars = [...(await artifacts(DRIVERS)), ...(await hiveJars(version))].join(':');
  const sources = readdirSync(JAVA_SOURCES).map((file) => join(JAVA_SOURCES, file));
  const digest = createHash('sha256').update(sources.map((file) => readFileSync(file)).join());
  const classes = await cached(`classes-${version}-${digest.digest('hex').slice(0, 10)}`, async (folder) =>
    run(`${await java(version)}c`, ['-proc:none', '-nowarn', '-cp', jars, '-d', folder, ...sources]),
  );
  return `${classes}:${jars}`;
}

/** What makes a service fill its notification log. */
export async function loggingOptions(version) {
  return {
    settings: {
      'hive.metastore.transactional.event.listeners': 'org.apache.hive.hcatalog.listener.DbNotificationListener',
      'hive.metastore.event.db.notification.api.auth': false,
    },
    jars: await artifacts(LISTENER_JARS[version]),
  };
}
