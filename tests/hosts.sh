#!/bin/bash
# hosts.sh BUILD [HOST...]: the end-to-end tests again, with the calls that each host lacks made to fail.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/sandbox.bash

ENOSYS=38 EPERM=1
not_in_rhel_8=mount_setattr,pidfd_open,pidfd_getfd
not_in_linux_4_15=$not_in_rhel_8,open_tree,move_mount,fsopen,fsconfig,fsmount,fspick,openat2,pidfd_send_signal,close_range
refuse=$1/tests/refuse

# A pod's seccomp filter returns EPERM, except for these two calls: glibc falls back only on ENOSYS.
# A pod has no FUSE, and masks parts of /proc.
glibcs=clone3,faccessat2

run_as() { # HOST BUILD
	case $1 in
	ubuntu-18.04) "$refuse" $glibcs,$not_in_linux_4_15 $ENOSYS tests/run.sh "$2" ;;
	rhel-8) "$refuse" $glibcs,$not_in_rhel_8 $ENOSYS tests/run.sh "$2" ;;
	pod) IN_POD=true CI='' "$refuse" $glibcs $ENOSYS "$refuse" $not_in_linux_4_15 $EPERM tests/run.sh "$2" ;;
	*) false ;;
	esac
}

hosts=("${@:2}")
((${#hosts[@]})) || hosts=(ubuntu-18.04 rhel-8 pod)
for host in "${hosts[@]}"; do
	echo "# as $host"
	run_as "$host" "$1" || echo "not ok - $host"
done | tee "$1/hosts.log"
summarise "$1/hosts.log"
