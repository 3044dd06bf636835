#include "images/sif/table.h"

#include <string.h>
#include <unistd.h>

#include "runtime/base/file.h"

enum { DESCRIPTORS_MAX = 4096 };

static int truncated(struct error *err)
{
	return fail(err, "it is truncated; copy or pull it again");
}

int sif_table_read(int fd, struct sif_table *table, struct error *err)
{
	const struct sif_header *header = &table->header;
	struct stat status;

	*table = (struct sif_table){ 0 };
	if (fstat(fd, &status) < 0 || pread(fd, &table->header, sizeof *header, 0) < 0)
		return fail_errno(err, "read it");
	table->file_size = (uint64_t)status.st_size;
	if (memcmp(header->magic, SIF_MAGIC, sizeof SIF_MAGIC) != 0)
		return 0;
	if (table->file_size < sizeof *header)
		return truncated(err);
	if (memcmp(header->version, SIF_VERSION, sizeof SIF_VERSION) != 0)
		return fail(err, "it is a SIF of version %.2s, and berth reads " SIF_VERSION,
			    header->version);
	if (header->descriptors_total > DESCRIPTORS_MAX)
		return fail(err, "its SIF header is corrupt; copy or pull it again");

	size_t size = header->descriptors_total * sizeof(struct sif_descriptor);

	table->slots.count = header->descriptors_total;
	table->slots.items = allocate_permanent(size);
	if (read_all_at(fd, table->slots.items, size, header->descriptors_offset) < 0)
		return truncated(err);
	list_each (object, &table->slots)
		if (object->used && (object->offset > table->file_size ||
				     object->size > table->file_size - object->offset))
			return truncated(err);
	return 1;
}

size_t sif_table_count(const struct sif_table *table, uint32_t type)
{
	size_t count = 0;

	list_each (object, &table->slots)
		count += object->used && object->type == type;
	return count;
}
