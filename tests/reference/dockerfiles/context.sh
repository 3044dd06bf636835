#!/bin/bash
# Fills the working directory with the context that every case starts from.
set -euo pipefail
umask 022

mkdir -p dir/sub/deep dir/empty other logs
for name in a.txt b.txt .hidden 'with space' top.log dir/one dir/.dot dir/sub/two dir/sub/deep/three \
	other/one other/four logs/old.log logs/keep.log; do
	echo "this is $name" >"$name"
done
printf '#!/bin/sh\necho "$@"\n' >tool.sh
chmod 755 tool.sh
chmod 600 b.txt
chmod 750 dir/sub
ln -s one dir/link
ln -s /nowhere dir/dangling
ln -s a.txt link-to-file
ln -s dir link-to-dir
tar --owner=0 --group=0 --sort=name --mtime=@0 -cf dir.tar dir
gzip -nk dir.tar a.txt
xz -k dir.tar
bzip2 -k dir.tar
