# For the tests of shared storage. What is in $STORE appears in $SERVED, through a counting server.
# shellcheck disable=SC2034,SC2154 # the tests use these, and bats sets status and output

prepare_server() {
	need_fuse
	STORE=$T/store SERVED=$T/served
	mkdir "$STORE" "$SERVED"
	cp "$HERE/describe-tree.sh" .
}

# Each call is a node that has nothing of the server in its memory. A job can read ./counts.
served() { # COMMAND...
	slow-server "$STORE" "$SERVED" "${LATENCY:-0}" "${BANDWIDTH:-10000}" "$T/job/counts" "$@"
}

kilobytes_served() {
	awk '{ print int($2 / 1000) }' "$T/job/counts"
}

between() { # LOW NUMBER HIGH
	(($1 <= $2 && $2 <= $3)) || { echo "$2 is not between $1 and $3" >&2 && return 1; }
}

copies() { # [PATTERN]
	compgen -G "$BERTH_CACHE/v*/copies/${1:-*}"
}

lacks() { # COMMAND...
	! "$@"
}

# A cache in memory stands for a diskless node, which keeps no copies.
diskless() { # COMMAND...
	mkdir -p "$T/memory"
	BERTH_CACHE=$T/memory/cache BERTH_SCRATCH=$T/scratch on_host "mount -t tmpfs tmpfs $T/memory" "$@"
}

# After a reboot, a file that was never synced may have any contents.
crash() {
	local file
	chmod -R u+w "$BERTH_CACHE"/v*/copies
	find "$BERTH_CACHE"/v*/copies -name 'boot-*' -execdir mv {} boot-earlier \;
	find "$BERTH_CACHE"/v*/copies -type f -size +20k -print0 | while read -rd '' file; do
		touch -r "$file" "$T/time"
		dd if=/dev/zero of="$file" bs=4k seek=$((RANDOM % 5)) count=300 conv=notrunc status=none
		touch -r "$T/time" "$file"
	done
}

# Sleeps for a time that $RANDOM decides, so that a seed repeats it.
sleep_up_to() { # MILLISECONDS
	sleep "$((RANDOM % $1))e-3"
}
