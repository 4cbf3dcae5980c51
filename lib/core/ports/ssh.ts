/** A host's public key, as `ssh-keygen -l` shows it. */
export interface HostKey {
  /** Such as `ssh-ed25519`. */
  type: string;
  /** `SHA256:…` */
  fingerprint: string;
}

export interface SshKey {
  privateKey: string;
  passphrase?: string;
}

export interface SshLogin extends SshKey {
  host: string;
  port: number;
  user: string;
  /** The host must present one of these, or nothing is sent. Where each has a type, only those types are asked for. */
  trustedKeys: { type?: string; fingerprint: string }[];
}

export interface SshRequest {
  to: SshLogin;
  jump?: SshLogin;
  /** The login shell reads this and other users can see it, so it holds no secret and no text of a user's. */
  command: string;
  stdin: string;
}

export type SshResponse =
  | { result: "ran"; hostKey: HostKey; exitCode: number; stdout: string; stderr: string }
  /** It stopped before authenticating. `hostKey` is what the host, or the jump host, presented. */
  | { result: "untrusted"; hop: "host" | "jump"; hostKey: HostKey };

/**
 * Runs one command, once, without a terminal. Throws `Busy` if it never got as far as sending the command, `AccessDenied` if
 * the login is turned down or the key cannot be read, and `Unavailable` if the command was sent and no exit status came.
 */
export interface Ssh {
  (request: SshRequest): Promise<SshResponse>;
  /** Throws `AccessDenied` if no login could use the key. Simulated hosts take any text, and have no such check. */
  checkKey?(key: SshKey): Promise<unknown>;
}
