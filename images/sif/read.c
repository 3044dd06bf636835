#include "images/sif/read.h"

#include "images/sif/table.h"
#include "runtime/base/file.h"
#include "runtime/base/text.h"

#define SQUASHFS_MAGIC "hsqs"
#define CONFIG_SIZE_MAX MIB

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
static int take_overlay(const struct sif_table *table, const struct sif_descriptor *root,
			struct sif *sif, struct error *err)
{
	list_each (object, &table->slots) {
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

static int read_descriptors(int fd, const struct sif_table *table, struct sif *sif,
			    struct error *err)
{
	const struct sif_descriptor *root = NULL, *config = NULL;
	bool has_oci_blobs = false;

	list_each (object, &table->slots) {
		/* Nothing signs a signature, so its name must not make it part of the image. */
		if (!object->used || object->type == SIF_SIGNATURE)
			continue;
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
	if (take_overlay(table, root, sif, err) < 0)
		return -1;
	sif->config = config ? read_config(fd, config) : NULL;
	return take_root(root, sif, err);
}

int sif_read(int fd, struct sif *sif, struct error *err)
{
	struct sif_table table;
	const char *start = (const char *)&table.header;
	int is_sif = sif_table_read(fd, &table, err);

	*sif = (struct sif){ .is_sif = is_sif };
	if (is_sif)
		return is_sif < 0 ? -1 : read_descriptors(fd, &table, sif, err);
	if (after(start, SIF_LAUNCH_LINE))
		sif->squashfs_offset = strlen(SIF_LAUNCH_LINE);
	if (after(start + sif->squashfs_offset, SQUASHFS_MAGIC))
		return 1;
	if (sif->squashfs_offset)
		return fail(err, "it is truncated, or an old ext3 image; copy it again, or convert "
				 "it with apptainer build");
	return 0;
}
