#include "images/commands/sign.h"

#include "images/io/progress.h"
#include "images/sif/write.h"
#include "images/signing/sif_signatures.h"
#include "images/sources/signatures.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

#define EXPORT_FIRST "write it as one SIF with berth image export IMAGE FILE.sif, and sign that"

static int open_for_signing(const struct image_name *name, struct error *err)
{
	if (name->kind != IMAGE_FILE)
		return fail(err, "berth signs only SIF files; " EXPORT_FIRST "%s",
			    name->kind == IMAGE_REGISTRY ? ", or use cosign sign --key" : "");

	auto_close int fd = open(name->path, O_RDWR | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return error_set_errno(err, "open it for writing"),
		       fail_advice(err, "sign a copy of your own");
	/* A job takes this lock too, if the SIF has an overlay. */
	if (fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0 &&
	    (errno == EAGAIN || errno == EACCES))
		return fail(err, "a job or another signing is using it; try again when that ends");
	return take_fd(&fd);
}

static int sign(const struct image_request *request, const struct image_name *name,
		const struct key *key, struct error *err)
{
	auto_close int fd = open_for_signing(name, err);
	struct sif_table table;
	struct sif sif;

	if (fd < 0 || sif_read(fd, &sif, err) < 0)
		return -1;
	if (!sif.is_sif || sif.is_delta)
		return fail(err, "it is not a whole SIF; " EXPORT_FIRST);
	if (sif_table_read(fd, &table, err) < 0)
		return -1;
	progress_start(format("signing %s", name->text),
		       table.file_size * (sif.checksum_offset ? 2 : 1), false);
	if (sif.checksum_offset && sif_check(fd, &sif, err) < 0)
		return fail_advice(err, "get a good copy, or build it again");

	size_t earlier = sif_table_count(&table, SIF_SIGNATURE);
	int added = sif_sign(fd, &table, key, err);

	progress_stop();
	if (added < 0 || sif_table_read(fd, &table, err) < 0)
		return -1;
	if (request->json)
		json_print(json_permanent(json_pack("{so so si}", "path",
						    json_from_text(name->path), "key",
						    json_from_text(key->path), "added", added)));
	say(added ? "signed %s with %s" : "%s is already signed with %s", name->text, key->path);
	if (sif_table_count(&table, SIF_SIGNATURE) < earlier + (size_t)added)
		say_error("%s had changed since this key last signed it; if you did not change it, "
			  "do not hand it on",
			  name->text);
	if (added && sif_table_count(&table, SIF_SIGNATURE) > (size_t)added)
		say("it has other signatures too; berth ignores those, but Apptainer's verify "
		    "fails "
		    "unless the key made all of them");
	return 0;
}

int command_sign(const struct image_request *request, struct store *store, struct error *err)
{
	struct image_name name;
	struct key key;

	(void)store;
	if (image_name_parse(request->images.items[0], request->default_registry, NULL, &name,
			     err) < 0 ||
	    key_load_private(request->keys.items[0], &key, err) < 0)
		return -1;
	return sign(request, &name, &key, err) < 0 ? fail_within(err, "sign %s", name.text) : 0;
}

int command_check_keys(const struct image_request *request, struct store *store, struct error *err)
{
	struct keys keys;

	(void)store;
	return keys_load_public(&request->keys, &keys, err);
}

int command_verify_sif(const struct image_request *request, struct store *store, struct error *err)
{
	const char *path = request->images.items[0];
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	json_t *objects = json_permanent(json_array());
	struct sif_table table;
	struct keys keys;

	(void)store;
	if (fd < 0)
		return fail_errno(err, "open %s", path);
	if (keys_load_public(&request->keys, &keys, err) < 0)
		return -1;
	if (!file_signer(fd, path, &keys, err) || sif_table_read(fd, &table, err) < 0)
		return fail_within(err, "image %s", path);
	list_each (object, &table.slots)
		if (object->used && sif_group_of(object))
			json_array_append_new(
				objects,
				json_pack("{sI sI sI sb sI}", "id", (json_int_t)object->id, "group",
					  (json_int_t)sif_group_of(object), "link",
					  (json_int_t)(object->linked_id & ~SIF_GROUP_MARK),
					  "links_to_group",
					  (object->linked_id & SIF_GROUP_MARK) != 0, "type",
					  (json_int_t)object->type));
	json_print(json_permanent(json_pack("{sI sO}", "signatures",
					    (json_int_t)sif_table_count(&table, SIF_SIGNATURE),
					    "objects", objects)));
	return 0;
}
