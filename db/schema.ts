import type { ColumnType, Generated } from "kysely";
import type { AutomationTables } from "./automations.ts";
import type { ConnectionTables } from "./connections.ts";
import type { Question } from "./dialogues.ts";
import type { Item } from "./history.ts";
import type { Outgoing } from "./outbox.ts";
import type { QueuedFileTables } from "./queued-files.ts";
import type { SkillTables } from "./skills.ts";

/** Read parsed, written through `json()`. */
export type Json<T> = ColumnType<T, string | null, string | null>;

export type Language = "en" | "ru";

export interface Schema extends SkillTables, AutomationTables, ConnectionTables, QueuedFileTables {
  migrations: { version: number };
  installation: { id: Generated<string>; secret_check: string };
  bot: { id: number; username: string };
  scopes: {
    id: Generated<number>;
    kind: "person" | "group";
    /** For a person this is also their user id. */
    chat_id: number;
    /** A group's id before it became a supergroup. Updates can still arrive under it. */
    former_chat_id: number | null;
    title: Generated<string>;
    access: Generated<"unknown" | "requested" | "allowed" | "banned">;
    is_owner: Generated<boolean>;
    /** False once Skye is blocked or removed there. */
    reachable: Generated<boolean>;
    /** The end of Telegram's last `retry_after`. */
    quiet_until: Date | null;
    telegram_language: Generated<Language>;
    language: Language | null;
    timezone: string | null;
    model: string | null;
    agent_id: number | null;
    memory_on: Generated<boolean>;
    created_at: Generated<Date>;
  };
  updates: { id: number; created_at: Generated<Date> };
  /** Polled updates that are confirmed to Telegram and not yet accepted. `lane` keeps a chat's in order. */
  inbox: { id: Generated<number>; lane: number; sealed: string; created_at: Generated<Date> };
  jobs: {
    id: Generated<number>;
    scope_id: number;
    /** 0 outside topics. */
    topic: Generated<number>;
    kind: string;
    /** People's turns and slow commands run before automations. */
    origin: "person" | "command" | "automation";
    sender_id: number | null;
    message_id: number | null;
    /** Cleared when the job is done. */
    payload: Json<unknown>;
    state: Generated<"waiting" | "running" | "done" | "failed" | "stopped">;
    claim: Generated<number>;
    /** Tries since the last committed step. */
    attempts: Generated<number>;
    /** Whether the turn's first message is in the history. */
    opened: Generated<boolean>;
    /** A call with an outside effect that began and has no result yet. */
    started_call: string | null;
    outcome: string | null;
    run_at: Generated<Date>;
    created_at: Generated<Date>;
    finished_at: Date | null;
  };
  outbox: {
    id: Generated<number>;
    scope_id: number;
    topic: Generated<number>;
    job_id: number | null;
    reply_to: number | null;
    /** Automations' items wait for people's. */
    background: Generated<boolean>;
    item: Json<Outgoing>;
    file_id: number | null;
    /** Whose command this answers. */
    asker_id: number | null;
    parts_sent: Generated<number>;
    /** Why delivery was given up. Delivered items are deleted. */
    failure: string | null;
    /** When an item that has stepped aside with a failure is tried again. */
    retry_at: Date | null;
    created_at: Generated<Date>;
  };
  messages: {
    id: Generated<number>;
    scope_id: number;
    topic: number;
    job_id: number;
    item: Json<Item>;
    /** Whether later turns see it. */
    replayed: boolean;
    /** What was said in the chat, for search and export. */
    said: string | null;
    created_at: Generated<Date>;
  };
  conversations: { scope_id: number; topic: number; starts_after: number; summary: string | null };
  talk: {
    scope_id: number;
    topic: number;
    message_id: number;
    sender_id: number;
    line: string;
    /** The whole message, where it is part of an album. */
    album_item: Json<unknown>;
    created_at: Generated<Date>;
  };
  facts: { id: Generated<number>; scope_id: number; fact: string; created_at: Generated<Date> };
  agents: {
    id: Generated<number>;
    scope_id: number;
    name: string;
    description: string;
    instructions: string;
    model: string | null;
    /** Null for all tools. */
    tools: string[] | null;
    share_token: string | null;
  };
  dialogues: {
    scope_id: number;
    sender_id: number;
    topic: number;
    question: Json<Question>;
    created_at: Generated<Date>;
  };
  invites: { token_hash: string; expires_at: Date };
  usage: { scope_id: number; day: Date; tokens: number };
  member_usage: { scope_id: number; day: Date; sender_id: number; tokens: number };
  usage_totals: { day: Date; shard: number; tokens: number };
  alerts: { kind: string; created_at: Generated<Date> };
}
