#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for jq, or another shell
source "$BATS_TEST_DIRNAME/node.bash"

# No scheduler's client is on its PATH, so it asks none.
DOCTOR=(env PATH=/absent "$PREFIX/bin/berth" doctor)

finds() { # STATUS SUBJECT RESULT [WRAPPER...]: leaves the finding in $output
	run "-$1" --separate-stderr "${@:4}" "${DOCTOR[@]}" --json
	output=$(jq -r --arg subject "$2" 'first(.checks[] | select(.subject == $subject)) | join(" | ")' <<<"$output")
	says "$2 | $3 | "
}

@test "on a sound node all that berth needs is ok, and nothing is left behind" {
	need_fuse
	mkdir -p "$BERTH_DATASETS/plain"
	run -0 "${DOCTOR[@]}" -v
	local subject
	for subject in installation config cache scratch library 'user namespaces' overlay FUSE 'root emulation' seccomp cgroups datasets devices; do
		grep -E "^ok +$subject " <<<"$output"
	done
	says 'limited  scheduler' 'fix: load the scheduler' 'without it: no job can start' '1 dataset,'
	equal "$(files_in "$BERTH_CACHE" "$HOME")" 0
}

same_diagnosis() { # PATTERN WRAPPER...
	finds 1 'user namespaces' broken "${@:2}"
	says "$1" 'no job can start'
	local fix=${output##* | }
	refused "$1" "${@:2}" berth run "$BASE" true
	[[ $output == *"; $fix" ]]
}

@test "it says why there are no user namespaces, and a failed start says the same" {
	same_diagnosis 'user.max_user_namespaces is' on_host 'echo 1 >/proc/sys/user/max_user_namespaces'
	same_diagnosis 'seccompProfile' refuse mount 1
	mkdir settings
	echo 1 >settings/apparmor_restrict_unprivileged_userns
	same_diagnosis 'doctor --apparmor-profile >/etc/apparmor.d/berth' on_host 'mount --bind settings /proc/sys/kernel' refuse mount 13
	echo 0 >settings/unprivileged_userns_clone
	same_diagnosis 'kernel.unprivileged_userns_clone=1' on_host 'mount --bind settings /proc/sys/kernel' refuse mount 1
}

@test "the AppArmor profile names this installation" {
	run -0 berth doctor --apparmor-profile
	says "profile berth \"$PREFIX/bin/berth\" flags=(unconfined) {"$'\n  userns,'
}

@test "without overlayfs, FUSE or a new /proc it says what jobs lose" {
	mkdir "$T"/{lower,upper,work,scratch}
	BERTH_SCRATCH=$T/scratch finds 0 overlay limited \
		on_host "mount -t overlay -o userxattr,lowerdir=$T/lower,upperdir=$T/upper,workdir=$T/work overlay $T/scratch"
	says 'root is read-only' BERTH_SCRATCH
	finds 0 FUSE limited on_host '[[ ! -e /dev/fuse ]] || mount --bind /dev/null /dev/fuse'
	says unpacked 'modprobe fuse'
	finds 0 'PID namespaces' limited on_host 'mount --bind /dev/null /proc/uptime'
}

@test "a place that is another's, in memory, full or absent is named" {
	BERTH_CACHE=/usr finds 1 cache broken
	says 'belongs to another user' BERTH_CACHE
	mkdir "$T/small"
	BERTH_CACHE=$T/small finds 0 cache limited on_host "mount -t tmpfs -o mode=700 tmpfs $T/small"
	says tmpfs 'in memory'
	BERTH_LIBRARY=$T/small finds 0 library limited on_host "mount -t tmpfs -o size=4k tmpfs $T/small"
	says 'No space left'
	finds 0 datasets limited
	says "$BERTH_DATASETS: No such"
}

@test "a mistake in config, or a missing helper, does not stop the rest" {
	configure '"bind": []'
	run -1 "${DOCTOR[@]}"
	says "broken   config *line 1: unknown key 'bind'" "fix: did you mean 'binds'" "ok       cache *$BERTH_CACHE"
	configure
	mkdir -p "$T/partial/bin"
	cp "$PREFIX/bin/berth" "$T/partial/bin"
	DOCTOR[2]=$T/partial/bin/berth
	finds 1 installation broken
	says berth-image
}

@test "it lists the devices, and one whose node is missing" {
	finds 0 devices ok on_node
	says amd.com/gpu= xilinx.com/fpga=
	CHANGE=$(remove /dev/dri/renderD128) finds 0 devices limited on_node
	says renderD128
}

@test "under a scheduler each line names its node" {
	SLURM_JOB_ID=1 SLURMD_NODENAME=gpu07 run berth doctor
	((${#lines[@]} > 5))
	run -1 grep -v '^gpu07: ' <<<"$output"
}

@test "it finds a trusted key that is missing or is no key, and a missing fuse2fs" {
	configure "\"trusted_keys\": [\"$PWD/lab.pub\"]"
	finds 0 config limited
	says 'lab.pub: No such file'
	echo text >lab.pub
	configure "\"require_signature\": true, \"trusted_keys\": [\"$PWD/lab.pub\"]"
	finds 1 config broken
	openssl genpkey -algorithm ed25519 | openssl pkey -pubout -out lab.pub
	finds 0 config ok
	finds 0 'overlay files' ok
	finds 0 'overlay files' limited on_host "mount --bind /dev/null $(command -v fuse2fs)"
	says 'fuse2fs*is not installed'
}
