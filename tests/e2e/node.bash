# Helpers for tests on the simulated nodes. $NODE is the node in use.
# shellcheck disable=SC2034,SC2153 # the tests use them, and run.sh sets NODES
source "$BATS_TEST_DIRNAME/../e2e/helpers.bash"

NODE=$NODES/main
# The release of the host's XRT, and the directory below its prefix in which it looks for its modules.
XRT=$(cut -d . -f 1,2 "$NODE/sys/module/xocl/version")
XRT_LIB=lib
[[ $XRT == 2.1? ]] || XRT_LIB=lib/$(cc -print-multiarch)
GLIBC=$FIXTURES/glibc VENDORS=$FIXTURES/vendors

# CHANGE is a script that alters the node first, and AS_UID runs the command as another user.
# Jobs see each other's leases through the network namespace, so each call gets a new one unless
# share_node was called.
on_node() {
	local enter=(unshare --user --map-root-user --net)
	[[ -z ${WITH_HOSTS_NETWORK:-} ]] || unset 'enter[-1]'
	[[ -z ${SHARED_NODE:-} ]] || enter=(nsenter --target "$SHARED_NODE" --user --net --preserve-credentials)
	mkdir -p "$T/stage"
	"${enter[@]}" unshare --mount bash -ec "'$HERE/../node/node.sh' mount '$NODE' '$T/stage'; ${CHANGE:-:}"'
		exec unshare --user --map-user '"${AS_UID:-$(id -u)} --map-group $(id -g)"' "$@"' - "$@"
}

share_node() {
	start unshare --user --map-root-user --net sh -c "touch '$T/shared'; exec sleep 600"
	SHARED_NODE=$PID
	await test -e "$T/shared"
}

# Starts a job that keeps running, and sets $ID and $PID.
hold() { # [VARIABLE=VALUE...] -- RUN_OPTION...
	local variables=() job
	while [[ $1 != -- ]]; do variables+=("$1"); shift; done
	job=$(on_node env "${variables[@]}" berth run -q --detach --json "${@:2}" "$VENDORS" sleep 600)
	ID=$(jq -r .id <<<"$job") PID=$(jq .pid <<<"$job")
	STARTED+=("$PID")
}

# The words that a command prints, in order and on one line.
sorted() {
	local words
	words=$("$@") && xargs -n 1 <<<"$words" | sort | xargs
}

# Runs berth on the node, with the stand-in for the drivers in its jobs.
node_berth() { # [VARIABLE=VALUE...] COMMAND [VERB] ARGUMENT...
	local variables=() command
	while [[ $1 == *=* ]]; do variables+=("$1"); shift; done
	command=("$1")
	shift
	[[ ${command[0]} == run ]] || { command+=("$1"); shift; }
	on_node env "${variables[@]}" berth "${command[@]}" -b "$NODE" -e LD_PRELOAD="$NODE/shim.so" "$@"
}

# For CHANGE: forbid makes a device node that the user may not open, and remove deletes one.
forbid() { # NODE
	touch "$T/forbidden"
	chmod 000 "$T/forbidden"
	echo "mount --bind '$T/forbidden' $1"
}

remove() { # NODE
	echo "umount $1; rm $1"
}

step_results() { # DEVICE_TEST_ARGUMENT...
	{ node_berth device test --json "$@" || true; } | jq -r '[.devices[].steps[] | "\(.name):\(.result)"] | join(" ")'
}
