#include "images/sif/write.h"

#include "images/index/digest_hex.h"
#include "images/index/platform.h"
#include "images/io/digest.h"
#include "images/io/progress.h"
#include "images/sif/file_digest.h"
#include "images/sif/table.h"
#include "images/squashfs/checksums.h"
#include "runtime/base/text.h"

/* This is Apptainer's layout, which leaves room for Apptainer to add signatures. */
enum {
	TABLE_OFFSET = 4096,
	TABLE_SLOTS = 48,
	SQUASHFS_OFFSET = OWN_SQUASHFS_OFFSET,
	CHECKSUM_SIZE = 64
};
enum { OWN_OBJECTS = 3 };
#define DATA_OFFSET (TABLE_OFFSET + TABLE_SLOTS * sizeof(struct sif_descriptor))
/* The head is known last, so the checksum covers the body first and then the head. */
#define HEAD_SIZE (SQUASHFS_OFFSET + SUPERBLOCK_SIZE)
#define BUFFER_SIZE MIB

struct body {
	struct squashfs_output output;
	int fd;
	EVP_MD_CTX *hasher;
	uint64_t written;
	char *buffer;
	size_t buffered;
};

static int flush(struct body *body, struct error *err)
{
	EVP_DigestUpdate(body->hasher, body->buffer, body->buffered);
	if (write_all_at(body->fd, body->buffer, body->buffered, body->written) < 0)
		return fail_errno(err, "write the image");
	/* Start writeback now, so that little is left for the fsync. */
	sync_file_range(body->fd, (off_t)body->written, (off_t)body->buffered,
			SYNC_FILE_RANGE_WRITE);
	body->written += body->buffered;
	body->buffered = 0;
	progress_add(0);
	return 0;
}

static int append(struct squashfs_output *output, const void *data, size_t size, struct error *err)
{
	struct body *body = (struct body *)output;

	if (body->buffered + size > BUFFER_SIZE && flush(body, err) < 0)
		return -1;
	memcpy(body->buffer + body->buffered, data, size);
	body->buffered += size;
	return 0;
}

static void set_architecture(char field[3], const char *platform)
{
	size_t code = 0;

	for (size_t i = 1; i < COUNT(sif_platforms); i++)
		if (platform_matches(sif_platforms[i], platform ? platform : platform_of_host()))
			code = i;
	memcpy(field, format("%02zu", code), 3);
}

static struct sif_descriptor *add_object(char *head, uint32_t type, const char *name,
					 uint64_t offset, uint64_t size)
{
	struct sif_header *header = (struct sif_header *)head;
	uint32_t used = (uint32_t)(TABLE_SLOTS - header->descriptors_free--);
	struct sif_descriptor *object = (struct sif_descriptor *)(head + TABLE_OFFSET) + used;

	*object = (struct sif_descriptor){ .type = type,
					   .used = 1,
					   .id = used + 1,
					   .group = SIF_FIRST_GROUP,
					   .offset = offset,
					   .size = size,
					   .size_with_padding = offset + size - DATA_OFFSET -
								header->data_size };
	snprintf(object->name, sizeof object->name, "%s", name);
	header->data_size += object->size_with_padding;
	return object;
}

/* The head holds no time, name or random number, so the same image gives the same bytes. */
static void fill_head(char *head, const struct image_record *record,
		      const struct squashfs_output *squashfs)
{
	struct sif_header *header = (struct sif_header *)head;
	const char *origin = json_format(json_permanent(json_pack(
		"{si ss?}", "version", squashfs->base ? (int)DELTA_FORMAT : SQUASHFS_FORMAT,
		"digest", record->digest)));

	*header = (struct sif_header){ .launch = SIF_LAUNCH_LINE,
				       .magic = SIF_MAGIC,
				       .version = SIF_VERSION,
				       .descriptors_free = TABLE_SLOTS,
				       .descriptors_total = TABLE_SLOTS,
				       .descriptors_offset = TABLE_OFFSET,
				       .descriptors_size = DATA_OFFSET - TABLE_OFFSET,
				       .data_offset = DATA_OFFSET };
	set_architecture(header->architecture, record->platform);
	for (size_t i = 0; record->digest && i < sizeof header->uuid; i++)
		header->uuid[i] = (uint8_t)strtoul(text_span(digest_hex(record->digest) + 2 * i, 2),
						   NULL, 16);
	add_object(head, SIF_JSON, SIF_ORIGIN_NAME, DATA_OFFSET, strlen(origin));
	stpcpy(head + DATA_OFFSET, origin);

	struct sif_descriptor *root =
		add_object(head, SIF_PARTITION, "", SQUASHFS_OFFSET, squashfs->size);

	/* Apptainer must not take a delta for a root file system. */
	root->file_system = squashfs->base ? SIF_RAW : SIF_SQUASHFS;
	root->role = SIF_PRIMARY;
	set_architecture(root->architecture, record->platform);
	add_object(head, SIF_GENERIC, SIF_CHECKSUM_NAME, SQUASHFS_OFFSET + squashfs->size,
		   CHECKSUM_SIZE);
	memcpy(head + SQUASHFS_OFFSET, squashfs->superblock, SUPERBLOCK_SIZE);
}

int sif_write(int fd, const struct image_record *record, const struct sif_contents *contents,
	      struct error *err)
{
	auto_hasher EVP_MD_CTX *hasher = digest_start();
	auto_free char *buffer = allocate(BUFFER_SIZE);
	auto_free char *head = allocate(HEAD_SIZE);
	struct body body = {
		{ .append = append, .base = contents->base }, fd, hasher, HEAD_SIZE, buffer, 0
	};

	if (squashfs_write(contents->merge, contents->layers, contents->layer_count, &body.output,
			   err) < 0 ||
	    flush(&body, err) < 0)
		return -1;
	fill_head(head, record, &body.output);
	EVP_DigestUpdate(hasher, head, HEAD_SIZE);
	if (write_all_at(fd, digest_hex(digest_finish(hasher)), CHECKSUM_SIZE, body.written) < 0 ||
	    write_all_at(fd, head, HEAD_SIZE, 0) < 0)
		return fail_errno(err, "write the image");
	return 0;
}

/* Undoes the effect of signing, which adds objects after berth's and updates the header. */
static void clear_added_objects(char *head, const struct sif *sif)
{
	struct sif_header *header = (struct sif_header *)head;
	struct sif_descriptor *table = (struct sif_descriptor *)(head + TABLE_OFFSET);

	header->modified = 0;
	header->descriptors_free = TABLE_SLOTS - OWN_OBJECTS;
	header->data_size = sif->checksum_offset + CHECKSUM_SIZE - DATA_OFFSET;
	memset(table + OWN_OBJECTS, 0, (TABLE_SLOTS - OWN_OBJECTS) * sizeof *table);
	/* Apptainer's fuse2fs writes parts of an overlay's superblock into this unused space. */
	if (sif->overlay_size)
		memset(head + sizeof *header, 0, TABLE_OFFSET - sizeof *header);
}

int sif_check(int fd, const struct sif *sif, struct error *err)
{
	char recorded[CHECKSUM_SIZE + 1] = "";
	auto_free char *head = allocate(HEAD_SIZE);

	if (sif->checksum_offset >= HEAD_SIZE && read_all_at(fd, head, HEAD_SIZE, 0) == 0 &&
	    read_all_at(fd, recorded, CHECKSUM_SIZE, sif->checksum_offset) == 0) {
		auto_hasher EVP_MD_CTX *hasher = digest_start();
		auto_stream struct stream *body = stream_with_progress(
			stream_from_file(fd, HEAD_SIZE, sif->checksum_offset - HEAD_SIZE));

		if (digest_add_stream(hasher, body, err) < 0)
			return -1;
		clear_added_objects(head, sif);
		EVP_DigestUpdate(hasher, head, HEAD_SIZE);
		if (equal(digest_hex(digest_finish(hasher)), recorded))
			return 0;
	}
	return fail(err,
		    "it is corrupt, or was changed after berth wrote it: its checksum differs");
}

bool sif_has_additions(int fd)
{
	struct sif_table table;
	struct error ignored;
	size_t used = 0;

	if (sif_table_read(fd, &table, &ignored) <= 0)
		return true;
	list_each (object, &table.slots)
		used += object->used && object->type != SIF_SIGNATURE;
	return used != OWN_OBJECTS;
}

const char *sif_recorded_checksum(int fd, const struct sif *sif)
{
	char recorded[CHECKSUM_SIZE + 1] = "";

	if (!sif->checksum_offset ||
	    read_all_at(fd, recorded, CHECKSUM_SIZE, sif->checksum_offset) < 0)
		return NULL;
	return digest_hex(format("sha256:%s", recorded));
}

int sif_check_file(const char *path, const char *digest, struct error *err)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct sif sif;

	if (fd < 0)
		return fail_errno(err, "open it");
	if (sif_read(fd, &sif, err) < 0)
		return -1;
	if (digest && sif_check_digest(fd, digest, err) < 0)
		return -1;
	return digest && !sif.checksum_offset ? 0 : sif_check(fd, &sif, err);
}
