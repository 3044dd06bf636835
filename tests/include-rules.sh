#!/bin/bash
# Each folder may include only what berth-internals(7) allows it.
set -euo pipefail

status=0
allow() { # FOLDER PATTERN
	if grep -rn '^#include "' "$1" | grep -vE "#include \"($2)"; then
		echo "$1 may include only $2" >&2
		status=1
	fi
}

allow runtime/base runtime/base/
allow runtime runtime/
allow launcher 'launcher/|runtime/|images/index/'
allow images/index 'images/index/|runtime/base/'
allow images 'images/|runtime/base/'
allow hooks 'hooks/|runtime/base/'
exit $status
