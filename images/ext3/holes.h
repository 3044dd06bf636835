/* Skips the holes of a file in an ext3. Only debugfs tells where they are, and not fuse2fs. */
#pragma once

#include "images/ext3/superblock.h"
#include "images/io/stream.h"

/* This is stream_from_contents, for a file that fuse2fs serves. */
struct stream *ext3_stream_contents(const struct ext3 *ext3, int fd, const struct stat *status);
/* Takes debugfs's answer to stat. Returns whether it accounts for every block that the file has. */
bool ext3_parse_blocks(char *answer, uint64_t block_size, const struct stat *status,
		       struct byte_ranges *data);
