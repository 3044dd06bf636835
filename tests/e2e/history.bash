# What the tests of berth job share.
# shellcheck disable=SC2034,SC2154 # the tests use these, and helpers.bash sets PATIENT
HISTORY=.local/state/berth-jobs SETTINGS=$PATIENT

listed_job() { # JQ_FILTER [LIST_OPTION...]: of the newest job
	berth job list -q --json "${@:2}" | jq -r "last | $1"
}

shown() { # JQ_FILTER JOB
	berth job show --json "$2" | jq -r "$1"
}

is_in_state() { # STATE JOB
	[[ $(shown .state "$2") == "$1" ]]
}

git() {
	command git -c user.name=Tester -c user.email=tester@example.org -c init.defaultBranch=main "$@"
}

# Makes a repository whose job.sh prints the version of lib/code.sh.
make_project() {
	mkdir -p lib
	echo 'VERSION=committed' >lib/code.sh
	# shellcheck disable=SC2016 # it is the job's script
	printf '%s\n' '#!/bin/sh' '. ./lib/code.sh' 'echo $VERSION $(cat /datasets/d/file) "$@" >result$BERTH_ARRAY_INDEX' >job.sh
	git init -q .
	git add .
	git commit -qm first
}

publish_version() { # TEXT
	mkdir -p "$BERTH_DATASETS" "$T/source"
	echo "$1" >"$T/source/file"
	berth dataset publish -q d "$T/source" >/dev/null
}

# Puts the stand-ins for qsub, qstat and qdel on PATH. Jobs wait until pbs_run runs them.
use_pbs() { # openpbs | torque
	local name
	mkdir -p "$T/bin" "$T/pbs"
	for name in qsub qstat qdel pbs_run; do
		printf '#!/bin/sh\nexec python3 %s %s %s %s "$@"\n' "$HERE/stand_in_pbs.py" "$T/pbs" "$1" $name >"$T/bin/$name"
	done
	chmod +x "$T"/bin/*
	PATH=$T/bin:$PATH
	configure '"scheduler": "pbs"'
}
