#include "images/mount/warm_up.h"

#include "runtime/base/text.h"

#define FILE_BYTES_MAX (3 * MIB)
#define LIBC "libc.so.6 libc-2.*.so"
#define LOADER "ld-linux*.so.? ld-2.*.so ld-musl-*.so.1"

#if defined(__x86_64__)
#define TRIPLET "x86_64-linux-gnu"
#else
#define TRIPLET "aarch64-linux-gnu"
#endif

/* Listed in the order in which a start needs them. A path through a link is skipped at no cost. */
static const struct {
	const char *directory, *names;
} wanted[] = {
	{ "etc", "passwd group ld.so.cache" },	 { "usr/bin", "" },
	{ "usr/lib/" TRIPLET, LOADER " " LIBC }, { "lib/" TRIPLET, LOADER " " LIBC },
	{ "usr/lib64", LOADER " " LIBC },	 { "lib", LOADER },
};

static void read_file(struct squashfs_reader *reader, uint64_t file)
{
	struct squashfs_piece piece;

	for (uint64_t at = 0;
	     at < FILE_BYTES_MAX && squashfs_read(reader, file, at, &piece) == 0 && piece.size;
	     at += piece.size)
		release_block(&piece.block);
}

void squashfs_warm_up(struct squashfs_reader *reader)
{
	array_each (row, wanted) {
		uint64_t directory;
		auto_block const struct block *block =
			squashfs_find_path(reader, row->directory, &directory) < 0
				? NULL
				: squashfs_list(reader, directory);
		const struct squashfs_listing *listing = block ? block->data : NULL;

		for (size_t i = 0; listing && i < listing->count; i++)
			if (S_ISREG(listing->children[i].type) &&
			    text_matches(squashfs_name(listing, i), row->names))
				read_file(reader, listing->children[i].inode);
	}
}
