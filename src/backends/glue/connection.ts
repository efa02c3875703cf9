import { awsClientSettings, awsFault } from '../../cloud/aws.js';
import { isRecord } from '../../support/collections.js';
import { hasCode, invalidInput, MetaferryError, messageOf } from '../../support/errors.js';
import { parseJson } from '../../support/fields.js';
import { type GlueAddress, parseGlueAddress } from './address.js';
import { GlueClient } from './client.js';

export interface JdbcLogin {
  readonly url: string;
  readonly user?: string;
  readonly password?: string;
  readonly requiresTls: boolean;
}

/** The JDBC URL and login that a Glue connection holds: in itself, under a KMS key, or in Secrets Manager. */
export async function readGlueConnection(catalog: string, name: string): Promise<JdbcLogin> {
  const client = await GlueClient.open(parseGlueAddress(catalog), {});
  const { address } = client;
  const { Connection } = await client
    .call('GetConnection', { Name: name, HidePassword: false })
    .catch((error: unknown) => {
      throw hasCode(error, 'not-found')
        ? invalidInput(`${address.label} has no connection ${name}.`, 'Check the name, and --region.')
        : error;
    })
    .finally(() => client.close());
  const {
    JDBC_CONNECTION_URL: url,
    USERNAME,
    PASSWORD,
    ENCRYPTED_PASSWORD,
    SECRET_ID,
    JDBC_ENFORCE_SSL,
  } = Connection?.ConnectionProperties ?? {};
  if (!url) {
    throw invalidInput(
      `The Glue connection ${name} has no JDBC URL.`,
      "Name a JDBC connection to the metastore's database.",
    );
  }
  const login = SECRET_ID
    ? await readSecret(address, SECRET_ID)
    : { user: USERNAME, password: PASSWORD ?? (ENCRYPTED_PASSWORD && (await decrypt(address, ENCRYPTED_PASSWORD))) };
  return { url, ...login, requiresTls: JDBC_ENFORCE_SSL?.toLowerCase() === 'true' };
}

async function readSecret(address: GlueAddress, id: string): Promise<Pick<JdbcLogin, 'user' | 'password'>> {
  const { GetSecretValueCommand, SecretsManagerClient } = await import('@aws-sdk/client-secrets-manager');
  const client = new SecretsManagerClient({ ...(await awsClientSettings(address)), endpoint: undefined });
  const { SecretString = '' } = await client
    .send(new GetSecretValueCommand({ SecretId: id }))
    .catch(failure(`read the secret ${id}`, 'secretsmanager:GetSecretValue'))
    .finally(() => client.destroy());
  const secret = parseJson(SecretString);
  const [user, password] = isRecord(secret) ? [secret.username ?? secret.user, secret.password] : [];
  if (typeof user === 'string' && typeof password === 'string') return { user, password };
  throw invalidInput(`The secret ${id} is not JSON with a username and a password.`);
}

async function decrypt(address: GlueAddress, encrypted: string): Promise<string> {
  const { DecryptCommand, KMSClient } = await import('@aws-sdk/client-kms');
  const client = new KMSClient({ ...(await awsClientSettings(address)), endpoint: undefined });
  const { Plaintext = [] } = await client
    .send(new DecryptCommand({ CiphertextBlob: Buffer.from(encrypted, 'base64') }))
    .catch(failure("decrypt the connection's password", 'kms:Decrypt'))
    .finally(() => client.destroy());
  return Buffer.from(Plaintext).toString();
}

function failure(what: string, permission: string): (error: unknown) => never {
  return (error) => {
    const isDenied = awsFault(error)?.name.startsWith('AccessDenied');
    throw new MetaferryError(
      'unauthenticated',
      `Cannot ${what}: ${messageOf(error)}`,
      isDenied ? `Grant ${permission}.` : undefined,
    );
  };
}
