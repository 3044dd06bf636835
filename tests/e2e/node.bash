# For tests on the simulated nodes. $NODE is the one in use.
# shellcheck disable=SC2034,SC2153 # the tests use them, and run.sh sets NODES
source "$BATS_TEST_DIRNAME/helpers.bash"

NODE=$NODES/main
GLIBC=$FIXTURES/glibc VENDORS=$FIXTURES/vendors

# CHANGE is a script that alters the node first.
on_node() {
	mkdir -p "$T/stage"
	on_host "'$HERE/../node/node.sh' mount '$NODE' '$T/stage'; ${CHANGE:-:}" "$@"
}

# berth on the node, with the drivers' stand-in in its jobs.
node_berth() { # [VARIABLE=VALUE...] COMMAND [VERB] ARGUMENT...
	local variables=() command
	while [[ $1 == *=* ]]; do variables+=("$1"); shift; done
	command=("$1")
	shift
	[[ ${command[0]} == run ]] || { command+=("$1"); shift; }
	on_node env "${variables[@]}" berth "${command[@]}" -b "$NODE" -e LD_PRELOAD="$NODE/shim.so" "$@"
}

# For CHANGE: a node that the user may not open, and one that is gone.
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
