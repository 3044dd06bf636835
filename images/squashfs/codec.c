#include "images/squashfs/codec.h"

#include <libdeflate.h>
#include <sqfs/compressor.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "images/squashfs/lzo.h"
#include "runtime/base/memory.h"

/* At most one member is set. libdeflate is twice as fast as libsquashfs's zlib. */
struct codec {
	struct libdeflate_decompressor *gzip;
	ZSTD_DCtx *zstd;
	sqfs_compressor_t *other;
};

struct codec *codec_new(const sqfs_super_t *super)
{
	struct codec codec = { 0 };
	sqfs_compressor_config_t config;

	if (super->compression_id == SQFS_COMP_GZIP)
		codec.gzip = libdeflate_alloc_decompressor();
	else if (super->compression_id == SQFS_COMP_ZSTD)
		codec.zstd = ZSTD_createDCtx();
	else if (sqfs_compressor_config_init(&config, super->compression_id, super->block_size,
					     SQFS_COMP_FLAG_UNCOMPRESS) == 0)
		sqfs_compressor_create(&config, &codec.other);
	if (!codec.gzip && !codec.zstd && !codec.other && super->compression_id != SQFS_COMP_LZO)
		return NULL;

	struct codec *result = allocate(sizeof codec);

	*result = codec;
	return result;
}

void codec_free(struct codec *codec)
{
	libdeflate_free_decompressor(codec->gzip);
	ZSTD_freeDCtx(codec->zstd);
	sqfs_destroy(codec->other);
	free(codec);
}

ssize_t codec_decode(struct codec *codec, const void *input, size_t size, void *output, size_t room)
{
	size_t made;

	if (codec->gzip) {
		if (libdeflate_zlib_decompress(codec->gzip, input, size, output, room, &made))
			return -1;
		return (ssize_t)made;
	}
	if (codec->zstd) {
		made = ZSTD_decompressDCtx(codec->zstd, output, room, input, size);
		return ZSTD_isError(made) ? -1 : (ssize_t)made;
	}
	if (!codec->other)
		return lzo_decode(input, size, output, room);

	sqfs_s32 result =
		codec->other->do_block(codec->other, input, (sqfs_u32)size, output, (sqfs_u32)room);

	return result > 0 ? result : -1;
}

/* The layout is that of RFC 8878, section 3.1.1. */
size_t codec_find_raw_data(const struct codec *codec, const uint8_t head[CODEC_HEAD_BYTES],
			   size_t size, size_t *data_size)
{
	enum { SINGLE_SEGMENT = 0x20, HAS_CHECKSUM = 0x04, HAS_DICTIONARY = 0x03 };
	enum { LAST_AND_RAW = 1, BLOCK_HEADER = 3, CHECKSUM = 4 };
	uint32_t magic, block = 0;
	uint8_t flags = head[sizeof magic];
	size_t size_field = flags >> 6 ? 1U << (flags >> 6) : (flags & SINGLE_SEGMENT) != 0;
	size_t header = sizeof magic + 1 + !(flags & SINGLE_SEGMENT) + size_field;

	memcpy(&magic, head, sizeof magic);
	memcpy(&block, head + header, BLOCK_HEADER);
	*data_size = block >> 3;
	if (!codec->zstd || magic != ZSTD_MAGICNUMBER || (flags & HAS_DICTIONARY) ||
	    (block & 7) != LAST_AND_RAW ||
	    header + BLOCK_HEADER + *data_size + (flags & HAS_CHECKSUM ? CHECKSUM : 0) != size)
		return 0;
	return header + BLOCK_HEADER;
}
