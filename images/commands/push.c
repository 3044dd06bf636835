#include "images/commands/push.h"

#include <strings.h>

#include "images/io/digest.h"
#include "images/registry/upload.h"
#include "images/sif/write.h"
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

static const char *manifest_for(const char *path, const char *digest, uint64_t size)
{
	return json_format(json_permanent(json_pack(
		"{si ss s{ss ss si} s[{ss ss sI s{so}}]}", "schemaVersion", 2, "mediaType",
		MANIFEST_TYPE, "config", "mediaType", CONFIG_TYPE, "digest", digest_of_text(CONFIG),
		"size", (int)strlen(CONFIG), "layers", "mediaType", LAYER_TYPE, "digest", digest,
		"size", (json_int_t)size, "annotations", "org.opencontainers.image.title",
		json_from_text(path_name(path)))));
}

static int push(const struct image_request *request, const char *path,
		const struct image_name *name, struct error *err)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct uploader uploader;
	struct stat status;
	const char *digest;
	struct sif sif = { 0 };

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno(err, "open it");
	if (S_ISREG(status.st_mode) && sif_read(fd, &sif, err) < 0)
		return -1;
	if (!sif.is_sif)
		return fail(err, "it is not a SIF; make one with berth pull -o FILE IMAGE");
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
	const char *manifest = manifest_for(path, digest, size);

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
	say("pushed %s (%s) as oras://%s", path, human_size(size).text, name->text);
	return 0;
}

int command_push(const struct image_request *request, struct store *store, struct error *err)
{
	const char *path = request->images.items[0], *reference = request->images.items[1];
	struct image_name name;

	(void)store;
	if (strncasecmp(reference, "oras://", strlen("oras://")) != 0)
		return fail(err,
			    "push to %s: a SIF goes to a registry as an artifact; write "
			    "oras://REGISTRY/REPOSITORY:TAG",
			    url_without_secrets(reference));
	if (image_name_parse(reference, request->default_registry, NULL, &name, err) < 0)
		return -1;
	if (!name.tag)
		return fail(err, "push to %s: the digest follows from the file; give a tag",
			    name.text);
	return push(request, path, &name, err) < 0 ? fail_within(err, "push %s", path) : 0;
}
