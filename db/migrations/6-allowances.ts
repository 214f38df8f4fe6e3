export const allowances = `
-- Whose use a group's was. Not tied to the member's own scope, since they may have none.
create table member_usage (
  scope_id bigint not null references scopes,
  day date not null,
  sender_id bigint not null,
  tokens bigint not null,
  primary key (scope_id, day, sender_id)
);
create index on member_usage (sender_id, day);

create index messages_replayed on messages (scope_id, topic, id) where replayed;

-- Of each unbroken row of automations' messages, only the last eight stay in view.
with entries as (
  select id, scope_id, topic, item->>'aside' is not null and said is not null as is_aside
  from messages where replayed
), runs as (
  select *, count(*) filter (where not is_aside) over (partition by scope_id, topic order by id) as run
  from entries
), asides as (
  select id, row_number() over (partition by scope_id, topic, run order by id desc) as age,
    count(*) over (partition by scope_id, topic, run) as length
  from runs where is_aside
)
update messages m set replayed = age = 8,
  item = case when age = 8 then (item::jsonb || '{"afterGap": true}')::json else item end
from asides where m.id = asides.id and age >= 8 and length > 8;
`;
