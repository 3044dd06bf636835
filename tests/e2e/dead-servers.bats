#!/usr/bin/env bats
# A file server that is down stops only the jobs that need it, and berth names it.
source "$BATS_TEST_DIRNAME/helpers.bash"

@test "a job goes without a dead bind of the config, which cannot pass for an empty directory" {
	need_fuse
	ln -s dead/project "$T/link"
	configure "\"binds\": [\"$T/dead/a:/a\", \"$T/link:/b\"]"
	run -0 with_dead_server berth run -q "$BASE" sh -c 'ls /a || touch /b/x || echo ran'
	says 'goes without /a' 'goes without /b' "$T/dead (fuse, from filer:/export)" 'Permission denied' $'\nran'
	run with_dead_server berth doctor
	says "$T/dead/a has not answered"
}

@test "a job goes without the datasets of a dead server, unless it has named one" {
	need_fuse
	export BERTH_DATASETS=$T/dead/sets
	run -0 with_dead_server berth run -q "$BASE" sh -c 'ls /datasets || echo ran'
	says 'none of the datasets' filer:/export $'\nran'
	run -125 with_dead_server berth run --dataset x "$BASE" true
	says filer:/export
}

@test "a start that needs a dead server names it, and ends at --time with a report" {
	need_fuse
	run -124 with_dead_server berth run --time 6s --report r.json --bind "$T/dead/a:/a" "$BASE" true
	says 'berth needs it, and waits' 'berth gives up' filer:/export
	equal "$(jq .exit_status r.json)" 124
}

@test "without a time limit, the wait for a dead server ends after ten stall times" {
	need_fuse
	configure '"stall_time": "0.1s"'
	run -125 with_dead_server berth run "$T/dead/image.sif" true
	says 'berth gives up' filer:/export
}

@test "a dead home is named by a start and by the doctor" {
	need_fuse
	unset BERTH_CONFIG
	run -124 with_dead_server env HOME="$T/dead/me" berth run --time 1s "$BASE" true
	says filer:/export
	run with_dead_server env HOME="$T/dead/me" berth doctor
	says "$T/dead/me has not answered"
}

@test "a job that fails ends although its command names a dead server" {
	need_fuse
	ln -s "$T/dead/data" data
	run -1 with_dead_server berth run --cpus 1 "$BASE" cat "$T/dead/input"
	says 'No such file'
}

@test "TERM ends a berth whose server died under the job, and the results stay in scratch" {
	need_fuse
	mkdir -p "$T/served/kept"
	cat >host.sh <<-END
		berth run --keep "$T/served/kept" "$BASE" sh -c 'echo 7 >~/result; touch began; until [ -e died ]; do sleep 0.1; done' 2>log &
		until [ -e began ]; do sleep 0.1; done
		$(dead_at "$T/served")
		touch died
		until grep -q 'berth needs it' log; do sleep 0.1; done
		kill \$!
		wait \$!
	END
	run -143 on_host "exec 9<>/dev/fuse; timeout -s KILL 60 bash host.sh; exit" true
	run cat log
	says 'berth gives up' 'is still in'
	equal "$(cat "$(sed -n 's/.* is still in \(.*\) on this node.*/\1/p' log)/upper$HOME/result")" 7
}
