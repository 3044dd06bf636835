#!/bin/bash
# run.sh BUILD: runs nfs.bats in the guest. It needs root.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/sandbox.bash

make_work_directory
copy_build "$1" "$WORK/build"
cp -r tests "$WORK"
make_testers_directory "$WORK/fixtures"
chmod -R a+rX "$WORK"
as_tester env -i PATH=/usr/bin:/bin "$WORK/tests/fixtures/build.sh" "$WORK/fixtures"
tests/cluster/guest.sh "$WORK/guest" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin TMPDIR=/mnt/scratch \
	PREFIX="$WORK/build" FIXTURES="$WORK/fixtures" CI=true \
	bats --tap --print-output-on-failure "$WORK/tests/cluster/nfs.bats"
