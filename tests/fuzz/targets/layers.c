/* Tar layers, unpacked into the cache or into a SIF. What is written must be readable again. */
#include <stdio.h>

#include "images/io/anonymous_file.h"
#include "images/layers/tar.h"
#include "images/sources/slices.h"
#include "images/squashfs/parts.h"
#include "images/store/convert.h"
#include "images/store/tree_store.h"
#include "runtime/base/path.h"
#include "runtime/base/tree.h"
#include "tests/fuzz/harness.h"

#define DIGEST "sha256:0000000000000000000000000000000000000000000000000000000000000000"

enum { BLOCK = 512, SUM_AT = 148, SUM_SIZE = 8, MAGIC_AT = 257 };

/* Without a valid checksum, libarchive would reject nearly every mutated header. */
static void mend_checksum(char *header)
{
	unsigned sum = 0;

	memset(header + SUM_AT, ' ', SUM_SIZE);
	for (size_t i = 0; i < BLOCK; i++)
		sum += (unsigned char)header[i];
	snprintf(header + SUM_AT, SUM_SIZE, "%06o", sum);
}

static int read_layer(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	return tar_read_layer(stream_from_memory(layer->context, layer->size), TAR_LAYER, NULL,
			      sink, err);
}

/* A block of zeros ends each layer. */
static struct layers layers_in(struct bytes input)
{
	static const char zeros[BLOCK];
	struct layers layers = { 0 };
	size_t start = 0;

	for (size_t at = 0; at + BLOCK <= input.size; at += BLOCK) {
		if (after(input.data + at + MAGIC_AT, "ustar"))
			mend_checksum(input.data + at);
		if (memcmp(input.data + at, zeros, BLOCK) != 0)
			continue;
		if (at > start)
			list_add(&layers,
				 { format("%zu", at), at - start, read_layer, input.data + start });
		start = at + BLOCK;
	}
	list_add(&layers, { "last", input.size - start, read_layer, input.data + start });
	return layers;
}

static int drain(struct entry_sink *sink, struct layer_entry *entry, struct stream *contents,
		 struct error *err)
{
	(void)sink, (void)entry;
	return contents ? stream_drain(contents, err) : 0;
}

static void through_sif(struct source *source, const struct store *store)
{
	int fd = anonymous_file(store->staging.fd);
	struct error err;

	if (convert_to_sif(source, store, fd, &err) < 0)
		return;

	struct squashfs *image = squashfs_open(fd, source->record.squashfs_offset, &err);

	assert(image);

	struct layers slices = squashfs_slices(image, "id");

	list_each (slice, &slices)
		if (slice->read(slice, &(struct entry_sink){ drain }, &err) < 0)
			abort();
}

static void through_cache(struct source *source, struct store *store)
{
	struct error err;

	if (store_import(store, source, true, &err) == 0 &&
	    tree_store_check(openat(store->cache.fd, cache_tree_path(DIGEST), O_LIST), true, &err) <
		    0)
		abort();
}

void fuzz(struct bytes input)
{
	struct image_name name = { .kind = IMAGE_LAYOUT, .text = "image" };
	struct source source = { &name,
				 { .reference = "image", .digest = DIGEST },
				 layers_in(input),
				 .has_config = true };
	struct store store;
	struct words left;
	struct error err;

	if (store_open(path_absolute("cache"), &store, &err) < 0)
		abort();
	if (text_hash(input.data, input.size) >> 32 & 1)
		through_sif(&source, &store);
	else
		through_cache(&source, &store);
	tree_remove(AT_FDCWD, "cache");
	directory_names(AT_FDCWD, ".", &left);
	assert(!left.count);
}
