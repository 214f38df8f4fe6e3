export const installation = `
create table bot (
  singleton boolean primary key default true check (singleton),
  id bigint not null,
  username text not null
);
`;
