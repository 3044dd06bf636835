#include "images/store/convert.h"

#include "images/io/anonymous_file.h"
#include "images/sif/additions.h"
#include "images/sif/scripts.h"
#include "images/sif/write.h"
#include "images/squashfs/parts.h"
#include "runtime/base/cpus.h"

struct conversion {
	const struct source *source;
	int staging;
	struct spool *spool;
	/* One for each source layer, one for the additions, and one for each layer of changes. */
	struct packed_layer *packed;
	struct merge merge;
};

static int pack(struct conversion *self, const struct layer *layer, size_t index, struct error *err)
{
	return pack_layer(layer, self->spool, anonymous_file(self->staging), &self->packed[index],
			  err);
}

static int pack_source_layer(void *context, size_t index, struct error *err)
{
	struct conversion *self = context;

	return pack(self, &self->source->layers.items[index], index, err);
}

static int merge_next(struct conversion *self, struct error *err)
{
	struct entry_list *list = &self->packed[self->merge.layer].list;
	int result = entry_list_read(fileno(list->file), &self->merge.sink, err);

	entry_list_close(list);
	self->merge.layer++;
	return result;
}

static int pack_and_merge(struct conversion *self, struct error *err)
{
	const struct source *source = self->source;
	size_t count = source->layers.count;

	if (source_each_layer(source, source->changes.count ? "saving" : "converting",
			      pack_source_layer, self, err) < 0)
		return -1;
	for (merge_start(&self->merge); self->merge.layer < count;)
		if (merge_next(self, err) < 0)
			return source->has_config ? fail_within(err, "layer %u of %zu",
								self->merge.layer, count)
						  : -1;
	if (source->has_config)
		merge_drop_aufs_records(&self->merge);

	struct layer additions = additions_layer(&self->merge, &source->record, source->has_config);

	if (pack(self, &additions, count, err) < 0 || merge_next(self, err) < 0)
		return -1;
	list_each (layer, &source->changes)
		if (pack(self, layer, ++count, err) < 0 || merge_next(self, err) < 0)
			return -1;
	return 0;
}

static int describe(struct source *source, int fd, struct error *err)
{
	struct image_record *record = &source->record;
	struct stat status;

	if (fstat(fd, &status) < 0)
		return fail_errno(err, "read the new image");
	if (sif_read(fd, &source->sif, err) < 0)
		return -1;
	record->file_size = (uint64_t)status.st_size;
	record->squashfs_offset = source->sif.squashfs_offset;
	record->file_digest = NULL;
	record->has_overlay = false;
	if (source->has_config)
		return 0;
	source->squashfs = squashfs_open(fd, record->squashfs_offset, err);
	return source->squashfs ? scripts_describe_squashfs(source->squashfs, record, err) : -1;
}

int convert_to_sif(struct source *source, const struct store *store, int fd, struct error *err)
{
	auto_close int blocks = anonymous_file(store->staging.fd);

	if (blocks < 0) {
		error_set_errno(err, "make room for its blocks");
		return store_explain_failure(store, err);
	}
	if (source->squashfs && !source->layers.count && source_identify(source, err) < 0)
		return -1;

	size_t count = source->layers.count + 1 + source->changes.count;
	struct conversion self = { source,
				   store->staging.fd,
				   spool_open(blocks, cpus_count() - 1),
				   allocate_permanent(count * sizeof *self.packed),
				   { .root = NULL } };

	struct error later;
	int result = pack_and_merge(&self, err);

	if (spool_finish(self.spool, result < 0 ? &later : err) < 0 || result < 0)
		return store_explain_failure(store, err);
	if (sif_write(fd, &source->record,
		      &(struct sif_contents){ &self.merge, self.packed, count, NULL }, err) < 0)
		return -1;
	return describe(source, fd, err);
}
