# A container's first process, passed to bash as an argument so that any image with bash will do.
# It waits for one command on its input, runs it, and ends its output with a line that says how it went.
# When the input closes, because Skye has finished or crashed, it exits and so ends the container.
exec 2>/dev/null

# The first field is whatever the client sent along when it attached.
for field in _ marker program file seconds max_kib source; do
  IFS= read -r -d '' -t 300 "$field" || exit
done
printf %s "$source" >"/tmp/$file"

read -r -t "$seconds" <&0 &
(
  # Out of memory, the kernel should pick the command and not this script.
  echo 1000 >/proc/self/oom_score_adj
  ulimit -f "$max_kib"
  "$program" "/tmp/$file" </dev/null 2>&1
  exit $?
) &
wait -n
status=$?
kill -KILL -1

# Built-ins only, since no process may be left to fork. The paths are those of cgroups 2 and 1.
oom_kill=0 max=0
cd /sys/fs/cgroup
for events in memory.events memory/memory.oom_control; do
  while read -r name count; do [[ $name == oom_kill ]] && oom_kill=$count; done <"$events"
done
for events in pids.events pids/pids.events; do read -r _ max <"$events"; done
echo "$marker $status $oom_kill $max"
