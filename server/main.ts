import { readFileSync } from "node:fs";
import { enableCompileCache, flushCompileCache } from "node:module";
import { Fault } from "../db/fault.ts";
import { packagePath } from "../db/package.ts";

interface Subcommand {
  usage: string;
  about: string;
  /** Each loads only its own code. */
  run(args: string[]): Promise<void>;
}

const SUBCOMMANDS: Subcommand[] = [
  {
    usage: "start",
    about: "Migrate, connect to Telegram and serve (the default)",
    run: async () => (await import("./commands/start.ts")).start(),
  },
  {
    usage: "chat",
    about: "Talk to Skye in this terminal; needs no bot token",
    run: async () => (await import("./commands/chat.ts")).chat(),
  },
  {
    usage: "sandbox build",
    about: "Build the image that code runs in",
    run: async (args) => (await import("./commands/sandbox.ts")).sandbox(args),
  },
  {
    usage: "doctor",
    about: "Check everything that Skye depends on, and say how to mend it",
    run: async () => (await import("./commands/doctor.ts")).doctor(),
  },
  {
    usage: "eval [OPTIONS]",
    about: "Try the model on everyday tasks: --only NAME,… and --transcripts FOLDER",
    run: async (args) => (await import("./commands/eval.ts")).evaluate(args),
  },
  {
    usage: "backup FILE",
    about: "Save the database, the secret and the workspaces; - is standard output",
    run: async ([file]) => (await import("./commands/backup.ts")).backup(file!),
  },
  {
    usage: "restore FILE",
    about: "Load a backup into an empty installation; - is standard input",
    run: async ([file]) => (await import("./commands/restore.ts")).restore(file!, false),
  },
  {
    usage: "restore FILE --replace",
    about: "Load a backup in place of the data that is here",
    run: async ([file]) => (await import("./commands/restore.ts")).restore(file!, true),
  },
  {
    usage: "reset-credentials",
    about: "After losing SKYE_SECRET: drop webhook secrets and connections",
    run: async () => (await import("./commands/reset-credentials.ts")).reset(),
  },
  {
    usage: "change-bot",
    about: "Give this installation's data to the bot in TELEGRAM_BOT_TOKEN",
    run: async () => (await import("./commands/change-bot.ts")).changeBot(),
  },
];

const HELP = `Usage: skye [command]

${SUBCOMMANDS.map(({ usage, about }) => `  ${usage.padEnd(24)}${about}`).join("\n")}
  --help, --version

Settings come from the environment, then from .env in this folder. See docs/settings.md.`;

/** Words in capitals stand for any argument but an option. A command with options checks them itself. */
function matches({ usage }: Subcommand, args: string[]): boolean {
  const words = usage.split(" ");
  if (words[1] === "[OPTIONS]") return words[0] === args[0];
  return (
    words.length === args.length &&
    words.every((word, index) =>
      /^[A-Z]+$/.test(word) ? !/^(-.|$)/.test(args[index]!) : word === args[index],
    )
  );
}

async function main(args: string[]): Promise<void> {
  if (args.includes("--help") || args.includes("-h")) return console.log(HELP);
  if (args.includes("--version")) {
    return console.log(
      (JSON.parse(readFileSync(packagePath("package.json"), "utf8")) as { version: string }).version,
    );
  }
  const subcommand = SUBCOMMANDS.find((candidate) => matches(candidate, args.length > 0 ? args : ["start"]));
  if (!subcommand) throw new Fault(`Unknown command.\n\n${HELP}`);
  enableCompileCache();
  // Node writes the cache on exit, which a killed process never reaches.
  setTimeout(flushCompileCache, 3000).unref();
  await subcommand.run(args.slice(1));
}

/** Node's own report would print an error's message and fields, which may be private. */
async function die(error: unknown): Promise<never> {
  const { describeError } = await import("./log.ts");
  console.error(
    `skye: ${error instanceof Fault ? error.message : JSON.stringify(describeError(error), null, 2)}`,
  );
  process.exit(1);
}

process.on("uncaughtException", (error) => void die(error));
await main(process.argv.slice(2)).catch(die);
process.exit();
