/**
 * An error whose message Skye wrote itself. Only these messages are logged or printed: any other
 * may quote a token, a prompt or a row.
 */
export class Fault extends Error {}
