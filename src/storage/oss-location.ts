import { join } from 'node:path';
import { type AccessKey, parseEndpoint } from '../cloud/alibaba.js';
import { AddressSettings, unescapeAddressPart } from '../support/addresses.js';
import { invalidInput } from '../support/errors.js';
import { readHadoopConfiguration } from './hadoop-configuration.js';
import type { StoreDefaults } from './store.js';

export interface OssLocation {
  readonly bucket: string;
  readonly path: string;
  readonly protocol: 'http' | 'https';
  readonly host: string;
  /** Left out when the credential chain must find one. */
  readonly accessKey?: AccessKey;
}

/** Where E-MapReduce keeps a cluster's settings, in its older and newer releases. */
const EMR_FOLDERS = ['/etc/ecm/hadoop-conf', '/etc/taihao-apps/hadoop-conf'];

/** The endpoint and the keys come from the location, the environment, the cluster's `core-site.xml` or the defaults. */
export async function resolveOssLocation(location: string, defaults: StoreDefaults): Promise<OssLocation> {
  const [, id, secret, bucket, embedded, path = '', query] =
    /^oss:\/\/(?:([^/:@]+):([^@]+)@)?([a-z0-9-]+)(?:\.([\w.-]+))?(?:\/([^?]*))?(?:\?(.*))?$/is.exec(location) ?? [];
  if (bucket === undefined) throw invalidInput('The OSS location names no bucket.', 'Write oss://bucket/path.');
  if (embedded?.includes('oss-dls')) {
    throw invalidInput(`oss://${bucket}.${embedded} is OSS-HDFS, which has another API.`, 'Name a plain OSS bucket.');
  }
  const settings = new AddressSettings(query);
  const given = settings.get('endpoint') ?? embedded;
  settings.refuseUnknown();

  const { env } = process;
  const folders = [...EMR_FOLDERS, env.HADOOP_CONF_DIR, defaults.configurationFolder].filter(
    (folder) => folder !== undefined,
  );
  const site = await readHadoopConfiguration(folders.map((folder) => join(folder, 'core-site.xml')));
  const fromSite = (name: string): string | undefined =>
    site.get(`fs.oss.bucket.${bucket}.${name}`) || site.get(`fs.oss.${name}`) || undefined;
  const region = env.ALIBABA_CLOUD_REGION_ID || defaults.region;
  const endpoint = parseEndpoint(
    given || env.OSS_ENDPOINT || fromSite('endpoint') || (region ? `oss-${region}.aliyuncs.com` : ''),
  );
  if (!endpoint) {
    throw invalidInput(
      `No valid endpoint is known for the OSS bucket ${bucket}.`,
      `Write oss://${bucket}.oss-cn-hangzhou.aliyuncs.com/…, or set OSS_ENDPOINT.`,
    );
  }
  const keys = [
    { id, secret: secret && unescapeAddressPart(secret) },
    { id: env.OSS_ACCESS_KEY_ID, secret: env.OSS_ACCESS_KEY_SECRET, securityToken: env.OSS_SESSION_TOKEN },
    {
      id: env.ALIBABA_CLOUD_ACCESS_KEY_ID,
      secret: env.ALIBABA_CLOUD_ACCESS_KEY_SECRET,
      securityToken: env.ALIBABA_CLOUD_SECURITY_TOKEN,
    },
    { id: fromSite('accessKeyId'), secret: fromSite('accessKeySecret'), securityToken: fromSite('securityToken') },
  ];
  const accessKey =
    keys.find((key): key is AccessKey & typeof key => Boolean(key.id && key.secret)) ?? defaults.accessKey;
  return { bucket, path, ...endpoint, accessKey };
}
