#!/usr/bin/env bats
# berth-tutorial(7), typed as it stands and in order, with srun and berth submit going to a real Slurm.
#
# Two things are not real. Both images come from a registry on loopback, and hold the host's own Python,
# PyTorch and rocminfo. The GPU is the simulated node's: rocminfo finds it, but PyTorch trains on the CPU.
source "$BATS_TEST_DIRNAME/node.bash"

# A block whose fence names a file becomes steps/NUMBER.file, with that name as its first line. In a
# console block, each line after "$ " becomes steps/NUMBER.command, and what follows it NUMBER.output.
cut_steps() {
	mkdir "$T/steps"
	awk -v steps="$T/steps" '
		function begin(kind, text) { step = sprintf("%s/%03d", steps, ++count); to = step kind; print text >to }
		/^```/ { inside = !inside; to = ""; if (NF == 2) begin(".file", $2); next }
		inside && /^\$ / { begin(".command", substr($0, 3)); to = step ".output"; printf "" >to; next }
		inside { print >to }' "$BATS_TEST_DIRNAME/../../man/berth-tutorial.7.md"
}

# The site makes the simulated node's partition the default, so that the page need not name it.
make_site() {
	tar -cf "$T/hostlike.tar" -C "$FIXTURES/hostlike" .
	layout "$T/images" "$T/hostlike.tar"
	umoci config --image "$T/images:latest" --tag 3.12 --config.env PATH=/usr/bin
	umoci config --image "$T/images:latest" --config.env "PATH=$NODE/bin:/usr/bin" --config.env "LD_PRELOAD=$NODE/shim.so"
	start_stand_in "$T/images"
	configure "\"default_registry\": \"$REGISTRY\", \"queue\": \"cards\",
		\"binds\": [\"/usr::ro\", \"/etc/alternatives::ro\", \"/etc/ld.so.cache::ro\", \"$NODE::ro\"]"
	export SLURM_PARTITION=cards
}

# The page's lines may be wrapped, and ls prints columns only at a terminal.
on_one_line() {
	tr -s ' \n' ' ' | sed 's/^ //; s/ $//'
}

# With the page's home, registry and job id in place of the test's.
as_on_the_page() { # COMMAND
	local job_id='&'
	[[ $1 != 'berth submit '* ]] || job_id=4217
	sed -E "s#$HOME#/home/ada#g; s#$REGISTRY/python#docker.io/library/python#g; s/^[0-9]+\$/$job_id/"
}

printed_as_shown() { # STEP
	local pattern printed
	pattern=$(on_one_line <"$1.output" | sed 's/[][*?\\()]/\\&/g; s/\.\.\./*/g')
	printed=$(as_on_the_page "$(<"$1.command")" <"$T/printed" | on_one_line)
	# shellcheck disable=SC2053 # it is a pattern
	[[ $printed == $pattern ]] || equal "$printed" "$pattern"
}

@test "each command of the tutorial prints what the page shows, and its last job runs under Slurm" {
	need_slurm
	local step command last=0 typed=0
	cut_steps
	make_site
	mkdir ~/weather
	for step in "$T"/steps/*; do
		[[ $step != *.file ]] || tail -n +2 "$step" >~/weather/"$(head -n 1 "$step")"
		[[ $step == *.command ]] || continue
		command=$(<"$step")
		echo "\$ $command"
		# A command may fail only where the page goes on to show its status.
		[[ $command == 'echo $?' ]] || equal "$last" 0
		if eval "(exit $last); $command" &>"$T/printed" 3>&-; then last=0; else last=$?; fi
		printed_as_shown "${step%.command}"
		typed=$((typed + 1))
	done
	equal "$last" 0
	((typed >= 30))
	prints 'slurm 1 1073741824 600' jq -r '[.allocation.scheduler, (.devices | length), .limits[("memory_bytes", "time_seconds")].value] | join(" ")' report.json
}
