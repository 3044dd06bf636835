#!/usr/bin/env bats
# The scheduler's commands inside a job. They are stand-ins here, and real in slurm-commands.bats.
# shellcheck disable=SC2016,SC2030,SC2031 # single quotes are for other shells; each test has its own variables
source "$BATS_TEST_DIRNAME/helpers.bash"

host_has() { # NAME SCRIPT
	mkdir -p "$T/bin"
	printf '#!/bin/bash\n%s\n' "$2" >"$T/bin/$1"
	chmod +x "$T/bin/$1"
	[[ $PATH == "$T"/bin:* ]] || PATH=$T/bin:$PATH
}

under_slurm() {
	export SLURM_JOB_ID=7 SLURM_JOB_END_TIME=$((EPOCHSECONDS + 3600))
}

in_job() { # SCRIPT [RUN_OPTION...]
	berth run -q --no-keep "${@:2}" "$BASE" sh -c "$1"
}

@test "arguments, streams and the status pass through, also to the command that the job is" {
	under_slurm
	host_has squeue 'printf "%s|" "$@"; cat; echo complaint >&2; exit 42'
	head -c 300000 /dev/urandom >input
	berth run -q "$BASE" squeue "${AWKWARD[@]}" <input >out 2>errors || status=$?
	equal "$status $(<errors)" '42 complaint'
	cmp out <(printf '%s|' "${AWKWARD[@]}" && cat input)
	host_has sinfo 'echo $# ${#1} $(umask) $(ulimit -c) $(ulimit -n)'
	prints '20001 100000 0027 0 99' in_job 'umask 027; ulimit -c 0; ulimit -n 99; sinfo $(printf %0100000d 0) $(seq 20000) <&-'
}

@test "it works without a C library, under --root, in a read-only root, without overlayfs and in berth exec" {
	under_slurm
	host_has squeue 'id -u'
	mkdir -p "$T/empty/bin"
	prints "$UID" berth run -q "$T/empty" squeue
	prints "$UID" in_job squeue --root
	prints "$UID" in_job 'env -i $(which squeue)' --read-only --clean-env --unshare ipc
	prints "$UID" without_overlayfs berth run -q "$BASE" squeue
	detach -q "$BASE" sleep 600
	prints "$UID" berth exec "$ID" squeue
}

@test "the image's own command comes first, and a login shell keeps the host's" {
	under_slurm
	host_has squeue 'echo host'
	host_has sinfo 'echo host'
	cp -a "$FIXTURES/root" "$T/image"
	mkdir -p "$T/image/etc/profile.d"
	printf '#!/bin/sh\necho image\n' >"$T/image/bin/squeue"
	chmod +x "$T/image/bin/squeue"
	printf 'PATH=/bin\nfor script in /etc/profile.d/*.sh; do . $script; done\n' >"$T/image/etc/profile"
	prints 'image host' berth run -q "$T/image" sh -c 'echo $(squeue) $(sinfo)'
	prints 'image host' berth run -q "$T/image" sh -lc 'echo $(squeue) $(sinfo)'
}

@test "a new job gets the host's variables and the user's changes, but nothing of the image" {
	under_slurm
	host_has sbatch 'env >"$HOME/env"'
	value() { sed -n "s/^$1=//p" ~/env; }
	export KEPT=host CHANGED=host SLURM_MEM_PER_NODE=1000 SLURM_CPUS_PER_TASK=1 LD_LIBRARY_PATH=/host/lib
	berth run -q -e OPTION=1 "$APP" sh -c 'unset SLURM_MEM_PER_NODE; CHANGED=job FOO="a b" sbatch'
	equal "$(value PATH) $(value LD_LIBRARY_PATH) $(value HOME)" "$PATH /host/lib $HOME"
	equal "$(value KEPT) $(value CHANGED) $(value FOO) $(value OPTION)" 'host job a b 1'
	run -1 grep -E '^(FROM_IMAGE|AWKWARD|PYTHONPATH|SLURM_MEM_PER_NODE|OMP_NUM_THREADS|OMPI_MCA_plm)=' ~/env

	# As after conda activate, in an image that has /opt/app.
	berth run -q -b "$T/bin:/tools" "$APP" sh -c 'export CONDA_PREFIX=/opt/app LD_LIBRARY_PATH=/opt/app TMPDIR=/tmp
		PATH=/opt/app:/tools:/only/on/host:$PATH PYTHONPATH=$PWD/src:$PYTHONPATH sbatch --export=ALL,FROM_IMAGE,PATH'
	equal "$(value PATH)" "$T/bin:/only/on/host:$PATH"
	equal "$(value LD_LIBRARY_PATH) $(value PYTHONPATH) $(value FROM_IMAGE)" "/host/lib $PWD/src image"
	equal "$(value TMPDIR)$(value CONDA_PREFIX)" "$TMPDIR"
}

@test "the directory and the paths of logs are the host's, and a directory that only the job has is named" {
	under_slurm
	host_has sbatch 'echo "$PWD" "$@"'
	host_has squeue pwd
	mkdir -p "$T/data/sub"
	touch "$T/data/job.sh" "$T/data/sub/log"
	local data=(-b "$T/data:/data")
	prints "$T/data/sub -o log ../job.sh /data/x" in_job 'cd /data/sub; sbatch -o log ../job.sh /data/x' "${data[@]}"
	prints "$PWD -Wo$T/data/%j --error=$T/data/e -D $T/data -J /data -i /node/in --pars $T/data/job.sh" \
		in_job 'sbatch -Wo/data/%j --error=/data/e -D /data -J /data -i /node/in --pars /data/job.sh' "${data[@]}"
	prints "$PWD" in_job 'cd /tmp; squeue'
	prints "$PWD" in_job 'mkdir gone; cd gone; rmdir ../gone; squeue'
	run -0 in_job 'cd /tmp; sbatch --wrap true -o'
	says "only this job has the directory /tmp, so sbatch runs in $PWD"
	prints "$PWD -D /x" in_job 'cd /tmp; sbatch -D /x'

	cp -a "$FIXTURES/root" "$T/image"
	mkdir "$T/image/elsewhere" sub
	local top=${PWD#/}
	rm -rf "${T:?}/image/${top%%/*}"
	ln -s elsewhere "$T/image/${top%%/*}"
	prints "$PWD/sub" berth run -q "$T/image" sh -c 'cd sub; squeue'
}

@test "a script that only the job has is read from the job, under its own name, and leaves no copy" {
	under_slurm
	host_has sbatch 'script=${*: -1}; echo "${script##*/}: $(<"$script")"; echo "$script" >"$HOME/path"'
	echo host >"$T/same-name.sh"
	prints 'same-name.sh: job' in_job "echo job >$T/same-name.sh; sbatch --hold -p x $T/same-name.sh" --bind "$T/bin:/x" --root
	prints 'link: job' in_job 'echo job >/tmp/a; ln -s /tmp/a link; sbatch -- link'
	prints '5: piped' in_job 'echo piped | sbatch /dev/fd/5 5<&0 </dev/null'
	prints 'same-name.sh: host' in_job "sbatch $T/same-name.sh"
	detach -q "$BASE" sh -c 'echo >/tmp/a; sbatch /tmp/a; touch done; sleep 600'
	await test -e 'done'
	[[ $(<~/path) == */a && ! -e $(<~/path) ]]
	refused 'sbatch: copy /dev/zero out of the job: File too large' in_job 'sbatch /dev/zero'
}

@test "signals reach the command, its death is the caller's, and it ends with a caller that is killed" {
	under_slurm
	host_has sbatch 'trap "echo USR1 >>seen" USR1; trap "exit 3" TERM; echo $$ >pid; while :; do sleep 0.05; done'
	run -3 in_job 'sbatch & until [ -s pid ]; do sleep 0.05; done
		kill -USR1 $!; until [ -s seen ]; do sleep 0.05; done; kill $!; wait $!'
	host_has sinfo 'kill -SEGV $$'
	run -139 berth run --report report "$BASE" sinfo
	prints signal jq -r .ended_by report

	host_has sacct 'trap "" TERM; echo $$ >stubborn; exec sleep 600'
	start berth run -q "$BASE" sacct
	await test -s stubborn
	kill -KILL "$PID"
	await is_gone "$(<stubborn)"
}

@test "in a shell the command reads the terminal, and Ctrl-Z and Ctrl-C reach it" {
	under_slurm
	host_has scontrol 'echo $$ >pid; echo reading; while read -r line; do echo "got $line"; done'
	in_terminal "berth shell $BASE"
	shows 'on .*\] '
	answers scontrol reading
	answers one 'got one'
	keys C-z
	shows Stopped
	await grep -q '^State:.T' "/proc/$(<pid)/status"
	keys fg Enter
	await grep -q '^State:.S' "/proc/$(<pid)/status"
	answers two 'got two'
	keys C-c
	await is_gone "$(<pid)"
	answers 'echo status $?' 'status 130'
}

@test "calls run side by side, and the job's own SIGIO still arrives" {
	under_slurm
	host_has squeue 'touch "started/$1"; until [[ -e go ]]; do sleep 0.2; done; echo "$1"'
	mkdir started
	start berth run -q "$BASE" sh -c 'trap "echo >>io" IO; for i in $(seq 20); do squeue $i >>out & done; until wait; do :; done'
	all_started() { (($(files_in started) == 20)); }
	await all_started
	prints 1 eval 'berth ps --json | jq "map(select(.pid == $PID)) | length"'
	[[ ! -e io ]]
	kill -IO "$PID"
	await test -e io
	touch go
	finish
	equal "$status $(sort -n out | xargs)" "0 $(seq 20 | xargs)"
}

@test "the socket lies where only the user can reach it, and only the scheduler's commands are run" {
	under_slurm
	start berth run -q "$BASE" sh -c 'touch started; sleep 600'
	await test -e started
	local socket
	socket=$(find "/proc/$PID/fd"/*/sockets/ -type s 2>/dev/null | head -n 1)
	prints $'700\n700' stat -Lc %a "${socket%/*}" "${socket%/*}/.."
	run -127 in_job 'ln -s $(which sbatch) /tmp/id; /tmp/id'
	says "id: berth runs only the scheduler's commands"
	run -127 in_job 'srun true'
	run -125 in_job 'rm /.berth/scheduler/sockets/*; squeue'
	says 'was not run'
}

@test "there are none outside a scheduler, in an isolated job, or in an image that is being made" {
	local any='ls /.berth/scheduler 2>/dev/null; echo $PATH'
	prints /usr/bin:/bin in_job "$any"
	under_slurm
	prints /usr/bin:/bin in_job "$any" --unshare net
	prints /usr/bin:/bin in_job "$any" --unshare pid
	prints /usr/bin:/bin in_job "$any" --no-mount /.berth/scheduler
	prints /usr/bin:/bin berth run -q --save "$T/new.sif" "$BASE" sh -c "$any"
	prints /usr/bin:/bin:/.berth/scheduler/bin in_job 'echo $PATH'
}

@test "under PBS they are found on the submitter's PATH, and in a pod there is kubectl" {
	host_has qstat 'echo qstat "$@"'
	host_has qsub 'echo "$1 $2 $(<"$3") $4 $5 $FROM_IMAGE"'
	host_has kubectl 'echo "$1 $2 $(<"$4")"'
	export PBS_JOBID=12.server PBS_O_PATH=$PATH
	prints "-o $PWD/log script -v FROM_IMAGE image" \
		in_job 'echo script >/tmp/s; qsub -o /here/log /tmp/s -v FROM_IMAGE' -b "$PWD:/here"
	host_has qsig 'echo signalled'
	prints signalled env PATH="${PATH#*:}" berth run -q --env-file /dev/null "$BASE" qsig
	run -127 in_job qorder
	says 'qorder: neither the image nor this node has that command'
	run -127 in_job sbatch

	unset PBS_JOBID
	mv "$T/bin" "$T/kubernetes"
	KUBERNETES_SERVICE_HOST=127.0.0.1 PATH=$T/kubernetes:$PATH \
		prints 'create -v=1 manifest' in_job 'echo manifest >/tmp/m; kubectl create -v=1 -f /tmp/m'
}
