#include "images/signing/sif_signatures.h"

#include "images/index/digest_hex.h"
#include "images/io/digest.h"
#include "images/io/progress.h"
#include "images/signing/envelope.h"
#include "images/signing/findings.h"
#include "runtime/base/text.h"

#define PAYLOAD_TYPE "application/vnd.sylabs.sif-metadata+json"
#define PGP_START "-----BEGIN PGP "

enum { PAYLOAD_VERSION = 1, HASH_SHA256 = 1 };

struct group {
	uint32_t number, first_id;
	struct LIST_OF(const struct sif_descriptor *) objects;
	json_t *description; /* what a signature must say of it; NULL until it is needed */
};

struct groups LIST_OF(struct group);

struct signed_file {
	int fd;
	const struct sif_table *table;
	struct groups groups;
};

static struct group *group_numbered(struct groups *groups, uint32_t number)
{
	list_each (group, groups)
		if (group->number == number)
			return group;
	list_add(groups, { number, .first_id = UINT32_MAX });
	return &groups->items[groups->count - 1];
}

static int find_groups(struct signed_file *file, struct error *err)
{
	const struct sif_header *header = &file->table->header;
	uint64_t total = 0, table_end = header->descriptors_offset +
					header->descriptors_total * sizeof(struct sif_descriptor);

	if (header->descriptors_offset < sizeof *header)
		return fail(err, "its SIF header is corrupt; copy or pull it again");
	if (sif_table_count(file->table, SIF_SIGNATURE) > SIF_SIGNATURES_MAX)
		return fail(err,
			    "it has more than the limit of %d signatures; remove some with "
			    "apptainer sif del",
			    SIF_SIGNATURES_MAX);
	list_each (object, &file->table->slots) {
		if (!object->used || (!sif_group_of(object) && object->type == SIF_SIGNATURE))
			continue;
		if (!sif_group_of(object))
			return fail(err,
				    "its object %u is in no group, so no signature can cover it; "
				    "build the image again",
				    object->id);
		/* Objects that overlap could make a small file take hours to hash. */
		if ((total += object->size) > file->table->file_size || object->offset < table_end)
			return fail(err, "its objects overlap; copy or pull it again");

		struct group *group = group_numbered(&file->groups, sif_group_of(object));

		list_add(&group->objects, object);
		group->first_id = object->id < group->first_id ? object->id : group->first_id;
	}
	return file->groups.count ? 0 : fail(err, "it holds nothing; build the image again");
}

#define HASH_FIELD(hasher, pointer, field)                                                         \
	EVP_DigestUpdate(hasher,                                                                   \
			 (const char *)(pointer) + offsetof(__typeof__(*(pointer)), field),        \
			 sizeof(pointer)->field)

static const char *header_digest(const struct sif_header *header)
{
	auto_hasher EVP_MD_CTX *hasher = digest_start();

	HASH_FIELD(hasher, header, launch);
	HASH_FIELD(hasher, header, magic);
	HASH_FIELD(hasher, header, version);
	HASH_FIELD(hasher, header, uuid);
	return digest_finish(hasher);
}

/* The offset, the group and the absolute id are left out, so that an object may be moved. */
static const char *descriptor_digest(const struct sif_descriptor *object, uint32_t relative_id)
{
	auto_hasher EVP_MD_CTX *hasher = digest_start();

	HASH_FIELD(hasher, object, type);
	HASH_FIELD(hasher, object, used);
	EVP_DigestUpdate(hasher, &relative_id, sizeof relative_id);
	HASH_FIELD(hasher, object, linked_id);
	HASH_FIELD(hasher, object, size);
	HASH_FIELD(hasher, object, created);
	EVP_DigestUpdate(hasher, (const char *)object + offsetof(struct sif_descriptor, uid),
			 sizeof *object - offsetof(struct sif_descriptor, uid));
	return digest_finish(hasher);
}

static int describe(const struct signed_file *file, struct group *group, struct error *err)
{
	json_t *objects = json_permanent(json_array());

	if (group->description)
		return 0;
	list_each (each, &group->objects) {
		const struct sif_descriptor *object = *each;
		uint32_t relative_id = object->id - group->first_id;
		auto_hasher EVP_MD_CTX *hasher = digest_start();
		auto_stream struct stream *contents = stream_with_progress(
			stream_from_file(file->fd, object->offset, object->size));

		if (digest_add_stream(hasher, contents, err) < 0)
			return -1;
		json_array_append_new(objects,
				      json_pack("{sI ss ss}", "relativeId", (json_int_t)relative_id,
						"descriptorDigest",
						descriptor_digest(object, relative_id),
						"objectDigest", digest_finish(hasher)));
	}
	group->description = json_permanent(
		json_pack("{si s{ss} sO}", "version", PAYLOAD_VERSION, "header", "digest",
			  header_digest(&file->table->header), "objects", objects));
	return 0;
}

static bool has_all(const json_t *array, const json_t *wanted)
{
	const json_t *one, *other;
	size_t i, j;

	json_array_foreach (wanted, i, one) {
		bool is_there = false;

		json_array_foreach (array, j, other)
			is_there |= json_equal(one, other);
		if (!is_there)
			return false;
	}
	return true;
}

/* Returns 1 if the payload describes the group, and otherwise notes how it does not. */
static int compare(const struct signed_file *file, struct group *group, const json_t *payload,
		   enum finding *finding, struct error *err)
{
	const char *header = json_text_at(json_object_get(payload, "header"), "digest");

	if (json_count_at(payload, "version") != PAYLOAD_VERSION || !digest_hex(header))
		return finding_note(finding, FOUND_UNREADABLE), 0;
	if (!equal(header, header_digest(&file->table->header)))
		return finding_note(finding, FOUND_OTHER_IMAGE), 0;
	if (describe(file, group, err) < 0)
		return -1;

	const json_t *covered = json_object_get(payload, "objects"),
		     *present = json_object_get(group->description, "objects");

	if (!has_all(present, covered))
		return finding_note(finding, FOUND_CHANGE), 0;
	if (json_array_size(present) != json_array_size(covered) || !has_all(covered, present))
		return finding_note(finding, FOUND_ADDITION), 0;
	return 1;
}

static const json_t *read_envelope(int fd, const struct sif_descriptor *object,
				   enum finding *finding)
{
	struct bytes text = { .size = object->size };
	struct error ignored;

	if (text.size > SIGNATURE_SIZE_MAX)
		return finding_note(finding, FOUND_UNREADABLE), NULL;
	text.data = allocate_permanent(text.size + 1);

	const json_t *envelope = read_all_at(fd, text.data, text.size, object->offset) < 0
					 ? NULL
					 : json_parse(&text, &ignored);

	if (envelope_has_type(envelope, PAYLOAD_TYPE))
		return envelope;
	finding_note(finding, after(text.data, PGP_START) ? FOUND_PGP : FOUND_UNREADABLE);
	return NULL;
}

/* Returns 1 if the key has signed the group as it now is. */
static int is_signed_by(const struct signed_file *file, struct group *group, const struct key *key,
			enum finding *finding, struct error *err)
{
	const struct keys only = { (struct key *)key, 1 };

	list_each (object, &file->table->slots) {
		if (!object->used || object->type != SIF_SIGNATURE)
			continue;

		const json_t *envelope = read_envelope(file->fd, object, finding), *payload;
		int result = 0;

		if (!envelope || object->linked_id != (group->number | SIF_GROUP_MARK))
			continue;
		if (envelope_open(envelope, PAYLOAD_TYPE, &only, &payload))
			result = compare(file, group, payload, finding, err);
		else
			finding_note(finding, FOUND_OTHER_KEY);
		if (result)
			return result;
	}
	return 0;
}

const struct key *sif_verify(int fd, const struct sif_table *table, const struct keys *keys,
			     struct error *err)
{
	struct signed_file file = { fd, table, { 0 } };
	enum finding finding = FOUND_NOTHING;

	if (find_groups(&file, err) < 0)
		return NULL;
	list_each (key, keys) {
		int result = 1;

		list_each (group, &file.groups) {
			if ((result = is_signed_by(&file, group, key, &finding, err)) < 0)
				return NULL;
			if (!result && group > file.groups.items)
				finding_note(&finding, FOUND_ADDITION);
			if (!result)
				break;
		}
		if (result)
			return key;
	}
	return finding_refuse(finding, keys, err), NULL;
}

/* Adds the signature to a copy of the table. No time is recorded, so that signing can be undone. */
static int add_descriptor(struct sif_table *table, const struct group *group, size_t size,
			  struct error *err)
{
	struct sif_header *header = &table->header;
	uint64_t data_end = header->data_offset + header->data_size;

	if (data_end > table->file_size)
		return fail(err, "it is truncated; copy or pull it again");
	list_each (slot, &table->slots) {
		if (slot->used || sif_table_count(table, SIF_SIGNATURE) == SIF_SIGNATURES_MAX)
			continue;
		/* A signature has its kind of hash where a partition has its file system. */
		*slot = (struct sif_descriptor){
			.type = SIF_SIGNATURE,
			.used = 1,
			.id = (uint32_t)(slot - table->slots.items) + 1,
			.group = SIF_GROUP_MARK,
			.linked_id = group->number | SIF_GROUP_MARK,
			.offset = table->file_size,
			.size = size,
			.size_with_padding = table->file_size - data_end + size,
			.created = header->modified,
			.modified = header->modified,
			.file_system = HASH_SHA256,
		};
		header->descriptors_free--;
		header->data_size += slot->size_with_padding;
		table->file_size += size;
		return 0;
	}
	return fail(err, "it has no room for another signature; remove one with apptainer sif del");
}

/* Apptainer's verify fails if any signature does. The removed ones' bytes stay, unused. */
static int remove_stale(const struct signed_file *file, struct group *group, const struct key *key,
			struct sif_table *table, struct error *err)
{
	const struct keys only = { (struct key *)key, 1 };

	list_each (object, &file->table->slots) {
		if (!object->used || object->type != SIF_SIGNATURE || sif_group_of(object) ||
		    object->linked_id != (group->number | SIF_GROUP_MARK))
			continue;

		enum finding ignored = FOUND_NOTHING;
		const json_t *envelope = read_envelope(file->fd, object, &ignored), *payload;

		if (!envelope || !envelope_open(envelope, PAYLOAD_TYPE, &only, &payload))
			continue;

		int holds = compare(file, group, payload, &ignored, err);

		if (holds < 0)
			return -1;
		if (holds)
			continue;
		table->slots.items[object - file->table->slots.items] =
			(struct sif_descriptor){ 0 };
		table->header.descriptors_free++;
	}
	return 0;
}

static int write_table(int fd, const struct sif_table *table)
{
	if (write_all_at(fd, table->slots.items, table->slots.count * sizeof *table->slots.items,
			 table->header.descriptors_offset) < 0 ||
	    write_all_at(fd, &table->header, sizeof table->header, 0) < 0)
		return -1;
	return fsync(fd);
}

/*
 * The file is changed in place, because a copy may not fit in the quota, and a rename would take
 * the image away from jobs on other NFS clients. The table names no data that is not yet on disk.
 */
static int append(int fd, const struct sif_table *before, const struct sif_table *signed_table,
		  const char *signatures, struct error *err)
{
	bool has_data = write_all_at(fd, signatures, strlen(signatures), before->file_size) == 0 &&
			fsync(fd) == 0;

	if (has_data && write_table(fd, signed_table) == 0)
		return 0;
	error_set_errno(err, "write the signature");
	if ((has_data && write_table(fd, before) < 0) ||
	    ftruncate(fd, (off_t)before->file_size) < 0)
		return fail_advice(err, "check the file with berth image verify");
	return fail_advice(err, "the file is as it was; make room, and try again");
}

int sif_sign(int fd, const struct sif_table *table, const struct key *key, struct error *err)
{
	size_t table_size = table->slots.count * sizeof *table->slots.items;
	struct signed_file file = { fd, table, { 0 } };
	struct sif_table signed_table = *table;
	struct words signatures = { 0 };

	if (find_groups(&file, err) < 0)
		return -1;
	signed_table.slots.items =
		memcpy(allocate_permanent(table_size), table->slots.items, table_size);
	list_each (group, &file.groups) {
		enum finding ignored = FOUND_NOTHING;
		int is_signed = is_signed_by(&file, group, key, &ignored, err);

		if (is_signed < 0 || remove_stale(&file, group, key, &signed_table, err) < 0)
			return -1;
		if (is_signed)
			continue;
		if (describe(&file, group, err) < 0)
			return -1;

		const char *envelope =
			envelope_seal(key, PAYLOAD_TYPE, json_format(group->description), err);

		if (!envelope || add_descriptor(&signed_table, group, strlen(envelope), err) < 0)
			return -1;
		list_add(&signatures, envelope);
	}
	if (memcmp(signed_table.slots.items, table->slots.items, table_size) != 0 &&
	    append(fd, table, &signed_table, text_join(&signatures, ""), err) < 0)
		return -1;
	return (int)signatures.count;
}
