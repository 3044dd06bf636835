#include "images/sif/file_digest.h"

#include <sys/param.h>

#include "images/io/digest.h"
#include "images/sif/table.h"
#include "runtime/base/text.h"

/* Undoes the last signing in memory. Returns false unless the file ends with a signature. */
static bool drop_last_signature(struct sif_table *table)
{
	list_each (object, &table->slots) {
		if (!object->used || object->type != SIF_SIGNATURE ||
		    object->offset + object->size != table->file_size)
			continue;
		table->header.descriptors_free++;
		table->header.data_size -= object->size_with_padding;
		table->file_size = object->offset;
		*object = (struct sif_descriptor){ 0 };
		return true;
	}
	return false;
}

static int64_t time_of_last_addition(const struct sif_table *table)
{
	int64_t time = table->header.created;

	list_each (object, &table->slots)
		if (object->used)
			time = MAX(time, object->created);
	return time;
}

/* Returns whether the file would have this digest if it had this table. */
static bool matches_with(int fd, const struct sif_table *table, const char *digest)
{
	uint64_t start = table->header.descriptors_offset,
		 end = start + table->slots.count * sizeof *table->slots.items;
	struct error ignored;

	if (start < sizeof table->header || end > table->file_size)
		return false;

	auto_hasher EVP_MD_CTX *hasher = digest_start();
	auto_stream struct stream *gap =
		stream_from_file(fd, sizeof table->header, start - sizeof table->header);
	auto_stream struct stream *rest = stream_from_file(fd, end, table->file_size - end);

	EVP_DigestUpdate(hasher, &table->header, sizeof table->header);
	if (digest_add_stream(hasher, gap, &ignored) < 0)
		return false;
	EVP_DigestUpdate(hasher, table->slots.items, end - start);
	return digest_add_stream(hasher, rest, &ignored) == 0 &&
	       equal(digest_finish(hasher), digest);
}

int sif_check_digest(int fd, const char *digest, struct error *err)
{
	struct sif_table table;
	struct error ignored;

	if (digest_check_file(fd, digest, err) == 0)
		return 0;
	if (sif_table_read(fd, &table, &ignored) <= 0)
		return -1;
	/* berth leaves the header's time as it is when it signs, and Apptainer overwrites it. */
	for (int dropped = 0; dropped < SIF_SIGNATURES_MAX && drop_last_signature(&table);
	     dropped++) {
		if (matches_with(fd, &table, digest))
			return 0;

		struct sif_table earlier = table;

		earlier.header.modified = time_of_last_addition(&table);
		if (earlier.header.modified != table.header.modified &&
		    matches_with(fd, &earlier, digest))
			return 0;
	}
	return -1;
}
