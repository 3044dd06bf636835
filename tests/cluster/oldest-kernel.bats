#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/../e2e/helpers.bash"

@test "without overlayfs or mount_setattr, a job runs from the cache and from a SIF, on a dataset" {
	[[ $(uname -r) == 5.10.* ]]
	mkdir -p "$BERTH_DATASETS/set"
	echo data >"$BERTH_DATASETS/set/file"
	berth pull -q -o app.sif "$APP"
	for image in "$APP" app.sif; do
		prints $'from the second layer\ndata' berth run -q "$image" sh -ec \
			'cat /opt/app/data /datasets/set/file; touch here /tmp/x; for path in /x /datasets/x; do touch $path 2>/dev/null && exit 1; done; :'
	done
	run berth doctor --json
	prints limited jq -r '.checks[] | select(.subject == "overlay").result' <<<"$output"
}

@test "an image is built, and a job is joined and stopped" {
	printf 'Bootstrap: oci\nFrom: %s\n%%post\nrm -r /opt; touch /made\n' "$APP" >lab.def
	berth build -q lab.sif lab.def
	detach lab.sif sleep 600
	berth exec "$ID" test -e /made -a ! -e /opt
	berth stop "$ID"
	has_exited "$PID"
}

@test "root is emulated, although a signal can interrupt a call that the emulator has begun" {
	export BERTH_SCRATCH=$T
	prints '7 7 5' berth run -q --no-keep --root --save new.sif "$BASE" sh -ec 'echo alice:x:7:7::/:/bin/sh >>/etc/passwd; chown 5 /etc
		su alice -c "set -eC; for i in \$(seq 100); do true & mkdir /tmp/\$i; : >/tmp/\$i/file; done; wait"
		echo $(stat -c %u /tmp/100 /tmp/100/file /etc)'
}
