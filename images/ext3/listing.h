/* Lists an ext3's directories with debugfs, which is far faster than a walk through fuse2fs. */
#pragma once

#include "images/ext3/superblock.h"

enum { EXT3_TOP_INODE = 2 };

struct ext3_entry {
	const char *name;
	uint32_t inode;
	mode_t mode;
	uid_t uid;
};

struct ext3_directory {
	const char *path;
	uint32_t inode;
	struct LIST_OF(struct ext3_entry) entries; /* without "." and ".." */
};

struct ext3_directories LIST_OF(struct ext3_directory);

/* Fills in the entries of each directory, which it finds by its inode. */
int ext3_list(const struct ext3 *ext3, struct ext3_directories *directories, struct error *err);
/* Does the same from debugfs's answer, which it cuts into the entries' names. */
int ext3_parse_listing(char *rest, struct ext3_directories *directories, struct error *err);
