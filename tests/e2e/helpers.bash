# What the end-to-end tests share. Each test has a home, a cache and a job directory of its own.
# shellcheck disable=SC2034,SC2154 # bats sets status, output and lines, and the tests use the rest

bats_require_minimum_version 1.5.0
PATH=$PREFIX/bin:$PREFIX/tests:$PATH
HERE=${BATS_TEST_DIRNAME%/*}/fixtures
BASE=$FIXTURES/oci:base
APP=$FIXTURES/oci:app
# An image with the host's own programs: bash, Python, gdb, ROCm.
HOSTLIKE=(--bind /usr:/usr:ro --bind /etc/alternatives:/etc/alternatives:ro
	--bind /etc/ld.so.cache:/etc/ld.so.cache:ro "$FIXTURES/hostlike")

# Open MPI's shared-memory transport alone, which aborts if it cannot copy between processes.
SINGLE_COPY=(OMPI_MCA_pml=ob1 'OMPI_MCA_btl=self,vader' OMPI_MCA_btl_vader_single_copy_mechanism=cma
	OMPI_MCA_oob_tcp_if_include=lo)

setup() {
	T=$BATS_TEST_TMPDIR
	export HOME=$T/home BERTH_CACHE=$T/cache BERTH_CONFIG=$T/berth.json BERTH_DATASETS=$T/datasets
	export PYTHONDONTWRITEBYTECODE=1
	mkdir "$HOME" "$T/job"
	configure
	cd "$T/job" || return
}

teardown() {
	local pid
	for pid in "${STARTED[@]}"; do { kill -KILL "$pid" && wait "$pid"; } 2>/dev/null || true; done
	# A job that was just ended may still be removing its files.
	await chmod -R u+rwX "$T"
}

# No test may reach a real registry by a bare name, or make a cgroup outside the guest.
configure() { # [MEMBERS OF A JSON OBJECT]
	echo "{\"default_registry\": \"127.0.0.1:1\", \"make_cgroups\": ${IN_GUEST:-false}${SETTINGS:+, $SETTINGS}${1:+, $1}}" >"$BERTH_CONFIG"
}

# On a busy machine a record can take longer to write than berth waits for it by default.
PATIENT='"stall_time": "20m"'

# Starts a command in the background, and sets $PID. It is killed when the test ends.
start() {
	"$@" 3>&- &
	PID=$!
	STARTED+=("$PID")
}

# Waits for $PID, and sets $status to its exit status.
finish() {
	status=0
	wait "$PID" || status=$?
}

await() {
	for _ in $(seq 1200); do
		if "$@"; then return; fi
		sleep 0.05
	done
	echo "never came true: $*" >&2
	return 1
}

# A process gives up its program and its descriptors a moment before it becomes a zombie.
has_exited() {
	[[ ! -e /proc/$1/exe ]]
}

is_gone() {
	[[ ! -e /proc/$1 || $(cut -d ' ' -f 3 "/proc/$1/stat" 2>/dev/null) == Z ]]
}

equal() {
	[[ $1 == "$2" ]] || { printf 'got:    %s\nwanted: %s\n' "$1" "$2" >&2 && return 1; }
}

says() { # each PATTERN is in $output
	local pattern
	for pattern; do
		# shellcheck disable=SC2053 # it is a pattern
		[[ $output == *$pattern* ]] || { echo "'$pattern' is not in: $output" >&2 && return 1; }
	done
}

never_says() {
	[[ $output != *"$1"* ]] || { echo "'$1' is in: $output" >&2 && return 1; }
}

prints() { # TEXT COMMAND...: COMMAND succeeds, and prints exactly TEXT
	run -0 "${@:2}"
	equal "$output" "$1"
}

refused() { # PATTERN COMMAND...: status 125 and one message
	run -125 "${@:2}"
	equal "${#lines[@]}" 1
	says 'berth: ' "$1"
}

planned() { # JQ_FILTER RUN_ARGUMENT...
	berth run --dry-run "${@:2}" | jq -r "$1"
}

layout() {
	python3 "$HERE/layouts.py" "$@"
}

files_in() {
	find "$@" ! -type d 2>/dev/null | wc -l
}

flip_byte() { # FILE OFFSET
	python3 -c 'import sys
with open(sys.argv[1], "r+b") as f:
    f.seek(int(sys.argv[2])); b = f.read(1); f.seek(-1, 1); f.write(bytes([b[0] ^ 1]))' "$@"
}

# Runs a command as the same user, on a host that SCRIPT has changed in a namespace of its own.
on_host() { # SCRIPT COMMAND...
	unshare --user --map-root-user --mount bash -ec "$1"'
		exec unshare --user --map-user '"$(id -u) --map-group $(id -g)"' "$@"' - "${@:2}"
}

# Like on_host, with a network that has only a loopback interface.
on_own_network() { # SCRIPT COMMAND...
	unshare --user --map-root-user --mount --net bash -ec "ip link set lo up; $1"'
		exec unshare --user --map-user '"$(id -u) --map-group $(id -g)"' "$@"' - "${@:2}"
}

# Skips the test unless COMMAND succeeds. In CI the test fails instead.
need() { # REASON COMMAND...
	"${@:2}" && return
	[[ -z $CI ]] || { echo "CI lacks $1" >&2 && return 1; }
	skip "needs $1"
}

need_fuse() {
	need 'access to /dev/fuse' test -w /dev/fuse
}

need_new_proc() {
	need 'a /proc without masked parts' unshare --map-root-user --pid --fork --mount-proc true
}

need_slurm() {
	need 'root, to start Slurm' test "$(hostname)" = head
}

# Prints a command that allocates memory and then waits.
hog() { # MEBIBYTES [SECONDS]
	echo "python3 -c 'import time; x = b\"x\" * ($1 << 20); time.sleep(${2:-600})'"
}

# Arguments that are special to one of the layers between the user and the job.
# shellcheck disable=SC2016
AWKWARD=('two words' "it's" '"q"' '$(touch pwned)' '`id`' '$HOME' '$$' '%j %%' $'line\n#SBATCH -p no\n#PBS -q no'
	$'cr\r\n' 'back\slash' '' '*' '#x' '--' 'é')

need_apptainer() {
	need_fuse
	need 'Apptainer, or micromamba to install it' test -n "$APPTAINER_BIN"
}

apptainer() {
	PATH=$APPTAINER_BIN:$PATH command apptainer --silent "$@"
}

# Starts the stand-in registry, and sets $REGISTRY. Its requests are logged in $T/requests.
start_stand_in() { # [LAYOUT]
	start python3 "$HERE/stand_in_registry.py" "${1:-$FIXTURES/oci}" "$T/port" "$T/requests"
	SERVER=$PID
	await test -s "$T/port"
	REGISTRY=127.0.0.1:$(<"$T/port")
}

free_port() {
	python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# Starts Debian's real registry, with the image app in it. With an argument it has TLS and a password.
start_registry() {
	local scheme=http login=()
	REGISTRY=127.0.0.1:$(free_port)
	printf 'version: 0.1\nstorage: {filesystem: {rootdirectory: %s}}\nhttp:\n  addr: %s\n' "$T/storage" "$REGISTRY" >"$T/registry.yml"
	if (($#)); then
		scheme=https login=(--dest-creds alice:s3cret-pw)
		openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test \
			-addext subjectAltName=IP:127.0.0.1 -keyout "$T/key" -out "$T/ca" 2>/dev/null
		htpasswd -Bbc "$T/passwords" alice s3cret-pw 2>/dev/null
		printf '  tls: {certificate: %s, key: %s}\nauth: {htpasswd: {realm: test, path: %s}}\n' \
			"$T/ca" "$T/key" "$T/passwords" >>"$T/registry.yml"
	fi
	start docker-registry serve "$T/registry.yml" &>"$T/registry.log"
	await curl -sk -o /dev/null "$scheme://$REGISTRY/v2/"
	skopeo copy -q --dest-tls-verify=false "${login[@]}" "oci:$APP" "docker://$REGISTRY/lab/app:1"
}

# Types a line into the host's bash, in a real terminal.
in_terminal() { # SHELL_COMMAND
	start tmux -S "$T/tmux" -f /dev/null -D
	await test -S "$T/tmux"
	tmux -S "$T/tmux" new-session -d -x 200 -y 50 -c "$PWD" 'PS1="host$ " bash --norc'
	keys "$1" Enter
}

keys() {
	tmux -S "$T/tmux" send-keys "$@"
}

screen_has() { # REGULAR_EXPRESSION
	tmux -S "$T/tmux" capture-pane -p -J | grep -qE -- "$1"
}

screen_lacks() {
	! screen_has "$1"
}

shows() { # REGULAR_EXPRESSION
	await screen_has "$1" || { tmux -S "$T/tmux" capture-pane -p -J >&2 && return 1; }
}

# Types a line, and waits until the screen matches.
answers() { # LINE REGULAR_EXPRESSION
	keys -l "$1" && keys Enter && shows "$2"
}

# Starts a detached job that ends with the test.
detach() { # RUN_ARGUMENT...: sets $ID
	local job
	job=$(berth run --detach --json "$@")
	ID=$(jq -r .id <<<"$job") PID=$(jq .pid <<<"$job")
	STARTED+=("$PID")
}

listed() { # ID_OR_NAME JQ_FILTER
	berth ps --json | jq -er --arg job "$1" "first(.[] | select(.id == \$job or .name == \$job)) | $2"
}

# Runs a command as on a node whose scratch can hold no overlay.
without_overlayfs() {
	mkdir -p "$T"/{lower,upper,work,scratch}
	BERTH_SCRATCH=$T/scratch on_host "mount -t overlay -o userxattr,lowerdir=$T/lower,upperdir=$T/upper,workdir=$T/work overlay $T/scratch" "$@"
}

# Prints UID/GID for each of the paths that a SIF has, as an export of it shows them.
owners_in() { # SIF PATH...
	local layer path
	berth image export -q "$1" "$T/owners.tar"
	layer=$(skopeo inspect --raw "oci-archive:$T/owners.tar" | jq -r '.layers[0].digest')
	tar -xOf "$T/owners.tar" "blobs/${layer/://}" | tar -tzv --numeric-owner >"$T/owners"
	for path in "${@:2}"; do
		awk -v path="${path#/}" '$6 == path || $6 == path "/" { print $2 }' "$T/owners"
	done | xargs
}

# Prints each path in a SIF that berth wrote, with its mode and any link's target.
contents_of() { # SIF
	unsquashfs -o 32768 -d '' -lln "$1" | awk '{ $2 = $3 = $4 = $5 = ""; $0 = $0; $1 = $1; if ($2) print }'
}

# A FUSE mount that nobody serves. Whoever looks into it waits until KILL.
dead_at() {
	mkdir -p "$1"
	echo "mount -i -c -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 filer:/export '$1'"
}

# COMMAND...
with_dead_server() {
	on_host "exec 9<>/dev/fuse; $(dead_at "$T/dead")" timeout -s KILL 60 "$@"
}
