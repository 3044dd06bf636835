#include "images/sources/signatures.h"

#include "images/index/verdicts.h"
#include "images/io/digest.h"
#include "images/io/progress.h"
#include "images/signing/cosign.h"
#include "images/signing/sif_signatures.h"
#include "runtime/base/text.h"

const struct key *source_cosigner(const struct source *source, const struct keys *keys,
				  struct error *err)
{
	struct words digests = words_of(source->oci.top_digest);

	if (!equal(source->oci.top_digest, source->record.digest))
		list_add(&digests, source->record.digest);
	return cosign_verify(source->oci.repository, &digests, keys, err);
}

const struct key *file_signer(int fd, const char *label, const struct keys *keys, struct error *err)
{
	struct sif_table table;
	int is_sif = sif_table_read(fd, &table, err);

	if (!is_sif)
		error_set(err, UNSIGNABLE);
	if (is_sif <= 0)
		return NULL;
	progress_start(format("verifying %s", label), table.file_size, false);

	const struct key *key = sif_verify(fd, &table, keys, err);

	progress_stop();
	return key;
}

int source_admit_opened(const struct image_request *request, struct source *source,
			struct error *err)
{
	const struct image_policy *policy = &request->policy;
	struct keys keys;

	if (!policy->signature_file || source->name->kind != IMAGE_REGISTRY ||
	    (source->signer = verdict_find(request, source->record.digest)))
		return 0;
	if (keys_load_public(&policy->trusted_keys, &keys, err) < 0)
		return policy_refuse_unsigned(policy, err);

	const struct key *key = source_cosigner(source, &keys, err);

	if (!key)
		return source->open_download ? 0 : policy_refuse_unsigned(policy, err);
	source->signer = key->path;
	verdict_remember(request, source->record.digest, key->path);
	return 0;
}

int source_admit_downloaded(const struct image_request *request, struct source *source,
			    struct error *err)
{
	const struct image_policy *policy = &request->policy;
	const char *digest = source->record.digest;
	const struct key *key;
	struct keys keys;

	if (!policy->signature_file || source->signer)
		return 0;
	if (keys_load_public(&policy->trusted_keys, &keys, err) < 0 ||
	    !(key = file_signer(source->file, source->name->text, &keys, err)))
		return policy_refuse_unsigned(policy, err);
	if (!digest && digest_of_file(source->file, &digest, err) < 0)
		return -1;
	source->signer = key->path;
	verdict_remember(request, digest, key->path);
	return 0;
}
