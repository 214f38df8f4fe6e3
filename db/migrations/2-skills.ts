export const skills = `
create table skills (
  id bigint generated always as identity primary key,
  scope_id bigint not null references scopes,
  name text not null,
  description text not null,
  unique (scope_id, name)
);

create table skill_files (
  skill_id bigint not null references skills on delete cascade,
  path text not null,
  bytes bytea not null,
  primary key (skill_id, path)
);

create table workspaces (
  scope_id bigint primary key,
  bytes bigint not null
);
`;
