#include "images/sif/overlay.h"

#include <sys/param.h>
#include <time.h>

#include "images/sif/read.h"
#include "images/sif/table.h"
#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

enum { PARTITION_ALIGNMENT = 4096 };

struct table {
	struct sif_header header;
	struct sif_descriptor root;
	uint64_t free_slot; /* the first descriptor that is not in use */
};

static uint64_t slot_offset(const struct table *table, uint64_t slot)
{
	return table->header.descriptors_offset + slot * sizeof(struct sif_descriptor);
}

static int read_table(int fd, struct table *table, struct error *err)
{
	struct sif_table all;

	if (sif_table_read(fd, &all, err) < 0)
		return -1;
	if (sif_table_count(&all, SIF_SIGNATURE))
		return fail(err, "this SIF is signed, and an overlay would void the signature; "
				 "make the overlay a file of its own");
	*table = (struct table){ all.header, .free_slot = UINT64_MAX };
	list_each (object, &all.slots) {
		if (!object->used)
			table->free_slot =
				MIN(table->free_slot, (uint64_t)(object - all.slots.items));
		else if (object->type == SIF_PARTITION && object->role == SIF_PRIMARY)
			table->root = *object;
	}
	if (table->free_slot == UINT64_MAX)
		return fail(err, "this SIF has no room for another object; make the overlay a file "
				 "of its own");
	return 0;
}

int sif_open_for_overlay(const char *path, struct error *err)
{
	auto_close int fd = open(path, O_RDWR | O_CLOEXEC);
	struct table table;
	struct sif sif;

	if (fd < 0)
		return fail_errno(err, "open it for writing");
	if (fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0 &&
	    (errno == EAGAIN || errno == EACCES))
		return fail(err, "it is in use by another job; wait for that to end");
	if (sif_read(fd, &sif, err) < 0)
		return -1;
	if (sif.overlay_size)
		return fail(err, "this SIF has an overlay already; make a further one a file of "
				 "its own");
	if (sif.is_delta)
		return fail(err,
			    "this SIF is only a part of an image; write a whole one with berth "
			    "image export");
	return read_table(fd, &table, err) < 0 ? -1 : take_fd(&fd);
}

static int append_data(int fd, int overlay, const struct sif_descriptor *object, bool is_sparse)
{
	enum { PIECE = 64 * KIB };
	static const char zeros[PIECE];
	static char data[PIECE];

	if (ftruncate(fd, (off_t)(object->offset + object->size)) < 0)
		return -1;
	for (uint64_t at = 0; at < object->size; at += PIECE) {
		size_t size = MIN(PIECE, object->size - at);

		if (read_all_at(overlay, data, size, at) < 0 ||
		    ((!is_sparse || memcmp(data, zeros, size) != 0) &&
		     write_all_at(fd, data, size, object->offset + at) < 0))
			return -1;
	}
	return fsync(fd);
}

int sif_add_overlay(int fd, int overlay, bool is_sparse, struct error *err)
{
	struct stat before, added;
	struct table table;

	if (read_table(fd, &table, err) < 0)
		return -1;
	if (fstat(fd, &before) < 0 || fstat(overlay, &added) < 0)
		return fail_errno(err, "read it");

	struct sif_header *header = &table.header;
	struct sif_descriptor object = {
		.type = SIF_PARTITION,
		.used = 1,
		.id = (uint32_t)table.free_slot + 1,
		.group = table.root.group,
		.offset = howmany((uint64_t)before.st_size, PARTITION_ALIGNMENT) *
			  PARTITION_ALIGNMENT,
		.size = (uint64_t)added.st_size,
		.created = time(NULL),
		.modified = time(NULL),
		.file_system = SIF_EXT3,
		.role = SIF_OVERLAY,
	};

	memcpy(object.architecture, table.root.architecture, sizeof object.architecture);
	object.size_with_padding =
		object.offset + object.size - header->data_offset - header->data_size;
	header->data_size += object.size_with_padding;
	header->descriptors_free--;
	header->modified = object.modified;
	if (append_data(fd, overlay, &object, is_sparse) < 0) {
		error_set_errno(err, "add it to the SIF");
		return ftruncate(fd, before.st_size) < 0
			       ? fail_advice(err, "the SIF is intact, but longer than before")
			       : -1;
	}
	if (write_all_at(fd, &object, sizeof object, slot_offset(&table, table.free_slot)) < 0 ||
	    write_all_at(fd, header, sizeof *header, 0) < 0 || fsync(fd) < 0)
		return fail_errno(err, "add it to the SIF");
	return 0;
}
