#include "images/datasets/pack.h"

#include "images/datasets/read_only.h"

#include "images/index/catalog.h"
#include "images/io/anonymous_file.h"
#include "images/io/progress.h"
#include "images/squashfs/writer.h"
#include "runtime/base/cpus.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define README                                                                                     \
	"This dataset is packed into one squashfs. In a job of berth's its files are here, at\n"   \
	"/datasets/NAME. Elsewhere, unsquashfs " VERSION_PACK " unpacks it.\n"

/* Reading is the slow part on a file server, so small files are read ahead of the packer. */
static int read_ahead(void *unused, struct item *item, struct error *err)
{
	(void)unused;
	if (item->entry.attributes.size > ITEM_LOAD_MAX)
		return 0;
	if (!item->loaded && item_load(item, err) < 0)
		return -1;
	item->sum = sum_of_bytes(item->loaded, item->entry.attributes.size);
	return 0;
}

static int pack_item(void *context, struct item *item, struct error *err)
{
	struct entry_sink *sink = context;
	struct attributes *attributes = &item->entry.attributes;
	auto_stream struct stream *summed =
		item->contents && !item->loaded ? stream_summed(item->contents, &item->sum) : NULL;

	attributes->mode = (uint16_t)read_only_mode(attributes->kind != ENTRY_FILE ||
						    (attributes->mode & S_IXUSR));
	if (sink->take(sink, &item->entry, summed ? summed : item->contents, err) < 0)
		return -1;
	return summed ? stream_drain(summed, err) : 0;
}

static int read_source(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	return manifest_builder_run(
		(struct manifest_builder *)layer->context,
		&(struct item_handlers){ NULL, read_ahead, pack_item, .context = sink }, "packing",
		err);
}

struct pack_file {
	struct squashfs_output output;
	FILE *file;
};

static int append(struct squashfs_output *output, const void *data, size_t size, struct error *err)
{
	progress_add(size);
	return fwrite(data, 1, size, ((struct pack_file *)output)->file) < size
		       ? fail_errno(err, "write " VERSION_PACK)
		       : 0;
}

static int write_pack(const struct merge *merge, struct packed_layer *packed, int data,
		      struct error *err)
{
	int fd = openat(data, VERSION_PACK, O_FRESH, 0444);
	auto_free char *buffer = allocate(MIB);
	auto_fclose FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
	struct pack_file pack = { { .append = append }, file };

	if (!file || setvbuf(file, buffer, _IOFBF, MIB) != 0 ||
	    fseek(file, SUPERBLOCK_SIZE, SEEK_SET) != 0)
		return fail_errno(err, "create " VERSION_PACK);
	progress_start("writing the squashfs", 0, false);

	int result = squashfs_write(merge, packed, 1, &pack.output, err);

	progress_stop();
	if (result == 0 &&
	    (fflush(file) != 0 ||
	     write_all_at(fd, pack.output.superblock, SUPERBLOCK_SIZE, 0) < 0 || fsync(fd) < 0 ||
	     file_write(data, "README", README, strlen(README), 0444) < 0))
		return fail_errno(err, "write " VERSION_PACK);
	return result;
}

int dataset_pack(struct manifest_builder *builder, int staging, int data, struct error *err)
{
	struct packed_layer *packed = allocate_permanent(sizeof *packed);
	struct merge merge;
	struct error later;

	if (builder->expected_files > LAYER_ENTRIES_MAX ||
	    builder->expected_bytes > LAYER_BYTES_MAX)
		return fail(
			err,
			"it is past the limit of %d files or 1 TiB for --pack; publish it in parts",
			LAYER_ENTRIES_MAX);

	auto_close int blocks = anonymous_file(staging);

	if (blocks < 0)
		return fail_errno(err, "make room for its blocks");

	struct spool *spool = spool_open(blocks, cpus_count() - 1);
	int result = pack_layer(&(struct layer){ .read = read_source, .context = builder }, spool,
				anonymous_file(staging), packed, err);

	if (spool_finish(spool, result < 0 ? &later : err) < 0)
		result = -1;
	path_table_free(&builder->paths);
	merge_start(&merge);
	merge.memory_max = SIZE_MAX;
	if (result == 0)
		result = entry_list_read(fileno(packed->list.file), &merge.sink, err);
	entry_list_close(&packed->list);
	return result < 0 ? -1 : write_pack(&merge, packed, data, err);
}
