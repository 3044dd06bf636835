#!/bin/bash
# oldest-kernel.sh BATS_COMMAND...: on Linux 5.10, where a user has no overlayfs. Then the end-to-end
# tests of the runtime, with the switch by which Debian grants one as Ubuntu 18.04 does: without userxattr.
set -euo pipefail
here=$(dirname "$0")

"$here/delegate.sh" "$@"
echo Y >/sys/module/overlay/parameters/permit_mounts_in_userns
exec "$here/delegate.sh" "${@:1:$#-1}" "$here"/../e2e/{container,datasets,supervision}.bats
