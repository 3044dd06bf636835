#!/bin/bash
# Build the images that every speed figure refers to, from Debian 12 packages. Needs root.
#
#   build-image.sh DIR          about 3 minutes; writes the OCI layout DIR/oci with the tags
#     base   Debian with apt                          1 layer,   62 MB gzip
#     py     + Python and NumPy                       2 layers,  97 MB
#     sci    + SciPy, pandas, Matplotlib, sklearn     3 layers, 418 MB
#     torch  + PyTorch ("the reference image")        4 layers, 747 MB; 2.2 GB in 61,000 entries
set -euo pipefail
[ $# = 1 ] || { echo "usage: $0 DIR" >&2; exit 2; }
mkdir -p "$1"
cd "$1"
rm -rf --one-file-system oci bundle base.tar

add_layer() { # TAG PACKAGE...
	local tag=$1
	shift
	cp /etc/resolv.conf /etc/hosts bundle/rootfs/etc/
	# shellcheck disable=SC2016 # the inner shell expands it
	unshare --mount bash -ec '
		mount -t proc proc bundle/rootfs/proc
		mount --rbind /dev bundle/rootfs/dev
		DEBIAN_FRONTEND=noninteractive chroot bundle/rootfs sh -ec "
			apt-get update -qq
			apt-get install -y -qq --no-install-recommends $*
			apt-get clean
			rm -rf /var/lib/apt/lists/*"' _ "$@"
	umoci repack --refresh-bundle --image "oci:$tag" bundle
}

mmdebstrap --variant=apt --mode=root bookworm base.tar
umoci init --layout oci
umoci new --image oci:base
umoci raw add-layer --image oci:base base.tar
umoci config --image oci:base --config.cmd /bin/bash \
	--config.env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
umoci unpack --image oci:base bundle
add_layer py python3 python3-numpy
add_layer sci python3-scipy python3-pandas python3-matplotlib python3-sklearn
add_layer torch python3-torch
rm -rf --one-file-system bundle base.tar
chmod -R a+rX oci
touch complete
