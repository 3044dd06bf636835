/* Decompresses the blocks of a squashfs. Each thread needs a separate codec. */
#pragma once

#include <sqfs/super.h>
#include <stdint.h>
#include <sys/types.h>

/* Set in a block's size if it is not compressed. */
#define STORED_AS_IS (1U << 24)

struct codec;

/* Returns NULL if this build of libsquashfs lacks the compressor. */
struct codec *codec_new(const sqfs_super_t *super);
void codec_free(struct codec *codec);

/* Returns the decoded size, or -1 if the block is corrupt or the result does not fit. */
ssize_t codec_decode(struct codec *codec, const void *input, size_t size, void *output,
		     size_t room);

enum { CODEC_HEAD_BYTES = 21 };

/*
 * Takes the first bytes of a block of this size. If it is a zstd frame that holds its data
 * unchanged, this returns the offset of that data and sets *data_size. Otherwise it returns 0.
 */
size_t codec_find_raw_data(const struct codec *codec, const uint8_t head[CODEC_HEAD_BYTES],
			   size_t size, size_t *data_size);
