export const automations = `
create table automations (
  id bigint generated always as identity primary key,
  scope_id bigint not null references scopes,
  topic integer not null,
  creator_id bigint,
  kind text not null,
  name text not null,
  task text not null,
  verbatim boolean not null default false,
  tools text[],
  paused text,
  failures integer not null default 0,
  cron text,
  timezone text,
  next_run_at timestamptz,
  replan boolean not null default false,
  header text,
  filter json,
  secret text,
  old_secret text,
  old_secret_until timestamptz,
  created_at timestamptz not null default now()
);
create index on automations (scope_id, id);
create index on automations (next_run_at) where paused is null;
create index on automations (id) where paused is null and replan;
create index on automations (failures) where paused is null and failures > 0;

-- A run expires with its job.
create table automation_runs (
  job_id bigint primary key references jobs on delete cascade,
  scope_id bigint not null references scopes,
  automation_id bigint not null references automations on delete cascade,
  delivery text,
  event text,
  body text,
  folded_into bigint,
  unique (automation_id, delivery)
);
create index on automation_runs (automation_id, job_id);

-- A trigger, because /stop and the dispatcher also end jobs, and know nothing of automations.
create function settle_run() returns trigger language plpgsql as $$
begin
  if new.state <> 'failed' then
    update automation_runs set body = null where job_id = new.id and body is not null;
  end if;
  if new.state <> 'stopped' and new.outcome not in ('joined', 'skipped') then
    -- A spent quota returns by itself, so it is reported once but never adds up to a pause.
    update automations set failures = case when new.outcome = 'quota' then greatest(failures, 1)
      when new.state = 'failed' then failures + 1 else 0 end
    where id = (select automation_id from automation_runs where job_id = new.id)
      and (new.state = 'failed' or failures > 0);
  end if;
  return null;
end $$;
create trigger settled after update of state on jobs for each row
  when (new.origin = 'automation' and old.state <> new.state and new.state in ('done', 'failed', 'stopped'))
  execute function settle_run();

create function replan_schedules() returns trigger language plpgsql as $$
begin
  update automations set replan = true where scope_id = new.id and kind = 'cron' and timezone is null;
  return null;
end $$;
create trigger moved after update of timezone on scopes for each row
  when (old.timezone is distinct from new.timezone) execute function replan_schedules();
`;
