#!/bin/bash
# delegate.sh COMMAND...: runs COMMAND as the guest's ordinary user, in a cgroup whose parent has
# been delegated to them.
set -euo pipefail
grep -qw throwaway_guest /proc/cmdline

parent=/sys/fs/cgroup/tester
mkdir -p $parent/session
chown tester: $parent $parent/cgroup.{procs,threads,subtree_control}
chown -R tester: $parent/session
echo 0 >$parent/session/cgroup.procs
exec setpriv --reuid tester --regid tester --clear-groups "$@"
