#include "images/export/oci_push.h"

#include "images/registry/upload.h"
#include "runtime/base/text.h"

struct registry_destination {
	struct destination destination;
	struct uploader uploader;
};

static int has(struct destination *destination, const char *digest, const char *repository,
	       struct error *err)
{
	struct uploader *uploader = &((struct registry_destination *)destination)->uploader;
	int found = upload_is_needless(uploader, digest, err);

	return found || !repository ? found : upload_by_mounting(uploader, digest, repository);
}

static struct upload upload_of(const struct blob *blob)
{
	return (struct upload){ blob->type, blob->text, blob->fd, blob->size };
}

static int put(struct destination *destination, const struct blob *blob, struct error *err)
{
	return upload_blob(&((struct registry_destination *)destination)->uploader, blob->digest,
			   upload_of(blob), err);
}

int oci_push(const struct export *export, struct export_result *result, uint64_t *sent,
	     struct error *err)
{
	struct registry_destination self = { .destination = { has, put } };
	const struct blob nothing = blob_from_text(NULL, (struct bytes){ "", 0 });

	uploader_start(&self.uploader, export->request, export->target);
	/* Ask something first, to notice a wrong address or login before a layer is compressed. */
	if (upload_is_needless(&self.uploader, nothing.digest, err) < 0 ||
	    oci_image_write(export, &self.destination, result, err) < 0)
		return -1;
	*sent = self.uploader.bytes_sent;
	return upload_manifest(&self.uploader, export->target->tag, upload_of(&result->manifest),
			       err);
}
