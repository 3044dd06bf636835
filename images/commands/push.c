#include "images/commands/push.h"

#include <strings.h>

#include "images/commands/selection.h"

#include "images/io/anonymous_file.h"
#include "images/io/digest.h"
#include "images/registry/upload.h"
#include "images/sif/write.h"
#include "images/store/stored_source.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

#define MANIFEST_TYPE "application/vnd.oci.image.manifest.v1+json"
#define CONFIG_TYPE "application/vnd.sylabs.sif.config.v1+json"
#define LAYER_TYPE "application/vnd.sylabs.sif.layer.v1.sif"
#define CONFIG "{}"

static const char *digest_of_text(const char *text)
{
	return digest_of_bytes(&(struct bytes){ (char *)text, strlen(text) });
}

static const char *manifest_for(const char *title, const char *digest, uint64_t size)
{
	return json_format(json_permanent(
		json_pack("{si ss s{ss ss si} s[{ss ss sI s{so}}]}", "schemaVersion", 2,
			  "mediaType", MANIFEST_TYPE, "config", "mediaType", CONFIG_TYPE, "digest",
			  digest_of_text(CONFIG), "size", (int)strlen(CONFIG), "layers",
			  "mediaType", LAYER_TYPE, "digest", digest, "size", (json_int_t)size,
			  "annotations", "org.opencontainers.image.title", json_from_text(title))));
}

/* Returns a descriptor of the image as a whole SIF. A file is taken only if it is a SIF already. */
static int open_sif(const struct image_request *request, const struct store *store,
		    const struct image_name *image, struct error *err)
{
	struct source *source = allocate_permanent(sizeof *source);

	if (stored_source_open(request, store, image, source, err) < 0)
		return -1;
	if (source->sif.is_sif && !source->sif.is_delta)
		return source->record.file_digest && !source->sif.checksum_offset &&
				       source_check(source, source->record.file_digest, err) < 0
			       ? -1
			       : source->file;
	if (image->path && !source->sif.is_delta)
		return fail(err, "it is not a SIF; push it to docker://, or make a SIF with berth "
				 "image export");

	int fd = anonymous_file(store->staging.fd);

	if (fd < 0)
		return fail_errno(err, "write to the cache");
	return stored_source_write_sif(store, source, fd, err) < 0 ? -1 : fd;
}

static const char *title_of(const struct image_name *image)
{
	return image->path ? path_name(image->path)
			   : format("%s.sif", text_before(path_name(image->text), ":@"));
}

static int push(const struct image_request *request, const struct store *store,
		const struct image_name *image, const struct image_name *name, struct error *err)
{
	auto_close int fd = open_sif(request, store, image, err);
	struct uploader uploader;
	struct stat status;
	const char *digest;
	struct sif sif;

	if (fd < 0 || sif_read(fd, &sif, err) < 0)
		return -1;
	if (fstat(fd, &status) < 0)
		return fail_errno(err, "read it");
	uploader_start(&uploader, request, name);
	/* Upload the small config first, to notice a wrong login before the SIF is read. */
	if (upload_blob(&uploader, digest_of_text(CONFIG),
			(struct upload){ .text = CONFIG, .size = strlen(CONFIG) }, err) < 0)
		return -1;
	if (sif.checksum_offset && sif_check(fd, &sif, err) < 0)
		return fail_advice(err, "build or pull it again");
	if (digest_of_file(fd, &digest, err) < 0)
		return -1;

	uint64_t size = (uint64_t)status.st_size;
	const char *manifest = manifest_for(title_of(image), digest, size);

	if (upload_blob(&uploader, digest, (struct upload){ .fd = fd, .size = size }, err) < 0 ||
	    upload_manifest(&uploader, name->tag,
			    (struct upload){ MANIFEST_TYPE, manifest, .size = strlen(manifest) },
			    err) < 0)
		return -1;
	if (request->json)
		json_print(
			json_permanent(json_pack("{ss ss ss sI}", "reference", name->text, "digest",
						 digest_of_text(manifest), "file_digest", digest,
						 "size_bytes", (json_int_t)size)));
	say("pushed %s (%s) as oras://%s", image->text, human_size(size).text, name->text);
	return 0;
}

int command_push(const struct image_request *request, struct store *store, struct error *err)
{
	const char *reference = request->images.items[1];
	struct image_name *image = allocate_permanent(sizeof *image), name;

	if (strncasecmp(reference, "oras://", strlen("oras://")) != 0)
		return fail(err,
			    "push to %s: write oras://REGISTRY/REPOSITORY:TAG for a SIF, or use "
			    "berth push "
			    "with docker:// for an OCI image",
			    url_without_secrets(reference));
	if (image_name_parse(reference, request->default_registry, NULL, &name, err) < 0)
		return -1;
	if (!name.tag)
		return fail(err, "push to %s: the digest follows from the file; give a tag",
			    name.text);
	if (selection_parse(request, store, request->images.items[0], image, err) < 0)
		return -1;
	return push(upload_settings(request, &name), store, image, &name, err) < 0
		       ? fail_within(err, "push %s", image->text)
		       : 0;
}
