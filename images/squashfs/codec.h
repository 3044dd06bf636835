/* Decompresses the blocks of a squashfs. Each thread needs a separate codec. */
#pragma once

#include <sqfs/super.h>
#include <sys/types.h>

struct codec;

/* Returns NULL if this build of libsquashfs lacks the compressor. */
struct codec *codec_new(const sqfs_super_t *super);
void codec_free(struct codec *codec);

/* Returns the decoded size, or -1 if the block is corrupt or the result does not fit. */
ssize_t codec_decode(struct codec *codec, const void *input, size_t size, void *output,
		     size_t room);
