export const connections = `
create table connections (
  id bigint generated always as identity primary key,
  scope_id bigint not null references scopes,
  name text not null,
  host text not null,
  credentials text not null,
  tools json not null,
  tool_count integer generated always as (json_array_length(tools)) stored,
  listed_at timestamptz not null default now(),
  state_hash text unique,
  state_expires_at timestamptz,
  unique (scope_id, name)
);

create table connection_shares (
  scope_id bigint not null references scopes,
  connection_id bigint not null references connections on delete cascade,
  primary key (scope_id, connection_id)
);
create index on connection_shares (connection_id);

create table approvals (
  id bigint generated always as identity primary key,
  scope_id bigint not null references scopes,
  request json not null,
  created_at timestamptz not null default now()
);

create table standing_approvals (
  scope_id bigint not null references scopes,
  server text not null,
  tool text not null,
  connection_id bigint references connections on delete cascade,
  primary key (scope_id, server, tool)
);
create index on standing_approvals (connection_id);
`;
