/* Decompresses the blocks of a squashfs. One for each thread. */
#pragma once

#include <sqfs/super.h>
#include <sys/types.h>

struct codec;

/* NULL if this build of libsquashfs lacks the compressor. */
struct codec *codec_new(const sqfs_super_t *super);
void codec_free(struct codec *codec);

/* The size of the result, or -1 if the block is corrupt or the result does not fit. */
ssize_t codec_decode(struct codec *codec, const void *input, size_t size, void *output,
		     size_t room);
