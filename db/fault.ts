/**
 * An error whose message Skye wrote itself. Only these messages are logged or printed: any other
 * may quote a token, a prompt or a row.
 */
export class Fault extends Error {}

/** A fault that passes: the same thing may be tried again, here or in another process. */
export class Transient extends Fault {}
