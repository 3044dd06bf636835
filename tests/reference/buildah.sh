#!/bin/bash
# buildah.sh BIN COMMAND...: runs a command that uses the buildah in the directory BIN. It needs root.
# The command starts in an empty directory, has no network, and leaves no storage or cache behind.
set -euo pipefail

place=$(mktemp -d)
trap 'rmdir "$place"' EXIT
# shellcheck disable=SC2016 # the inner shell expands them
unshare --mount --net bash -ec '
	ip link set lo up
	for directory in "$0" /run /var/lib /var/cache; do mount -t tmpfs buildah "$directory"; done
	cd "$0"
	exec env -i PATH="$1:/usr/sbin:/usr/bin:/sbin:/bin" HOME="$0" TMPDIR="$0" "${@:2}"' "$place" "$@"
