#include "images/sif/read.h"

#include "images/sif/format.h"
#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define SQUASHFS_MAGIC "hsqs"
#define CONFIG_SIZE_MAX MIB

enum { DESCRIPTORS_MAX = 4096 };

static int truncated(struct error *err)
{
	return fail(err, "it is truncated; copy or pull it again");
}

static int take_root(const struct sif_descriptor *root, struct sif *sif, struct error *err)
{
	size_t code = strtoul(text_span(root->architecture, 2), NULL, 10);

	if (root->file_system == SIF_ENCRYPTED || root->file_system == SIF_GOCRYPTFS)
		return fail(err,
			    "it is encrypted, and berth cannot decrypt; build it again without "
			    "--encrypt");
	sif->is_delta = root->file_system == SIF_RAW && sif->checksum_offset;
	if (root->file_system != SIF_SQUASHFS && !sif->is_delta)
		return fail(err, "its root file system is %s; convert it with apptainer build",
			    root->file_system == SIF_EXT3 ? "ext3" : "not squashfs");
	sif->squashfs_offset = root->offset;
	sif->platform = code < COUNT(sif_platforms) ? sif_platforms[code] : NULL;
	return 1;
}

/* An overlay that was left out would silently give the job other files than under Apptainer. */
static int take_overlay(const struct sif_descriptor *table, size_t count,
			const struct sif_descriptor *root, struct sif *sif, struct error *err)
{
	for (const struct sif_descriptor *object = table; object < table + count; object++) {
		if (!object->used || object->type != SIF_PARTITION || object->role != SIF_OVERLAY ||
		    object->group != root->group)
			continue;
		if (sif->overlay_size || object->file_system != SIF_EXT3)
			return fail(err,
				    "it has an embedded overlay other than a single ext3, which "
				    "berth cannot apply; remove that with apptainer sif del %u",
				    object->id);
		sif->overlay_offset = object->offset;
		sif->overlay_size = object->size;
	}
	return 0;
}

/* Apptainer can run an image without its config, so an unreadable config is not an error. */
static json_t *read_config(int fd, const struct sif_descriptor *object)
{
	struct bytes text = { .size = object->size };
	struct error ignored;

	if (text.size > CONFIG_SIZE_MAX)
		return NULL;
	text.data = allocate_permanent(text.size + 1);

	json_t *config = read_all_at(fd, text.data, text.size, object->offset) < 0
				 ? NULL
				 : json_parse(&text, &ignored);

	json_object_del(config, "Labels");
	return json_is_object(config) ? config : NULL;
}

static int read_descriptors(int fd, const struct sif_header *header, uint64_t file_size,
			    struct sif *sif, struct error *err)
{
	if (header->descriptors_total > DESCRIPTORS_MAX)
		return fail(err, "its SIF header is corrupt; copy or pull it again");

	size_t count = header->descriptors_total;
	auto_free struct sif_descriptor *table = allocate(count * sizeof *table);
	const struct sif_descriptor *root = NULL, *config = NULL;
	bool has_oci_blobs = false;

	if (read_all_at(fd, table, count * sizeof *table, header->descriptors_offset) < 0)
		return truncated(err);
	for (const struct sif_descriptor *object = table; object < table + count; object++) {
		if (!object->used)
			continue;
		if (object->offset > file_size || object->size > file_size - object->offset)
			return truncated(err);
		if (object->type == SIF_PARTITION && object->role == SIF_PRIMARY)
			root = object;
		if (strncmp(object->name, SIF_CHECKSUM_NAME, sizeof object->name) == 0)
			sif->checksum_offset = object->offset;
		if (strncmp(object->name, SIF_CONFIG_NAME, sizeof object->name) == 0)
			config = object;
		has_oci_blobs |= object->type == SIF_OCI_BLOB;
	}
	if (!root && has_oci_blobs)
		return fail(err,
			    "it is an OCI-SIF, which berth cannot read; pull the image that it "
			    "was made from");
	if (!root)
		return fail(err, "this SIF holds no root filesystem, so it cannot be run");
	if (take_overlay(table, count, root, sif, err) < 0)
		return -1;
	sif->config = config ? read_config(fd, config) : NULL;
	return take_root(root, sif, err);
}

int sif_read(int fd, struct sif *sif, struct error *err)
{
	struct sif_header header = { 0 };
	const char *start = (const char *)&header;
	struct stat status;

	*sif = (struct sif){ 0 };
	if (fstat(fd, &status) < 0 || pread(fd, &header, sizeof header, 0) < 0)
		return fail_errno(err, "read it");
	if (memcmp(header.magic, SIF_MAGIC, sizeof SIF_MAGIC) == 0) {
		sif->is_sif = true;
		if ((size_t)status.st_size < sizeof header)
			return truncated(err);
		if (memcmp(header.version, SIF_VERSION, sizeof SIF_VERSION) != 0)
			return fail(err,
				    "it is a SIF of version %.2s, and berth reads " SIF_VERSION,
				    header.version);
		return read_descriptors(fd, &header, (uint64_t)status.st_size, sif, err);
	}
	if (after(start, SIF_LAUNCH_LINE))
		sif->squashfs_offset = strlen(SIF_LAUNCH_LINE);
	if (after(start + sif->squashfs_offset, SQUASHFS_MAGIC))
		return 1;
	if (sif->squashfs_offset)
		return fail(err, "it is truncated, or an old ext3 image; copy it again, or convert "
				 "it with apptainer build");
	return 0;
}
