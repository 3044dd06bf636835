/* Apptainer's sign and verify, for keys in PEM files. */
#include <stdio.h>

#include "launcher/apptainer/verbs.h"
#include "launcher/image/image.h"
#include "launcher/request/context.h"
#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

enum { FIRST_OBJECT_TYPE = 0x4001 };

static int prepare(const struct invocation *invocation, bool may_use_trusted,
		   struct image_request *wanted, struct error *err)
{
	const char *key = flag_value(invocation, "key");
	struct context context;

	if (strstr(invocation->operands.items[0], "://"))
		return fail(err,
			    "%s takes a SIF file, and not a URL; pull the image to a file first%s",
			    invocation->verb,
			    may_use_trusted ? ", or use berth image verify --key FILE IMAGE" : "");
	if (context_load(NULL, &context, err) < 0)
		return -1;
	*wanted = image_request_base(&(struct image_options){ 0 }, &context.config);
	wanted->images = words_of(path_absolute(invocation->operands.items[0]));
	if (key || may_use_trusted)
		wanted->keys = key ? words_of(key) : wanted->policy.trusted_keys;
	if (wanted->keys.count)
		return 0;
	return fail(err,
		    "%s without --key would use PGP, which is not supported by berth; give --key "
		    "FILE, as man berth-sign shows",
		    invocation->verb);
}

int verb_sign(const struct invocation *invocation, struct error *err)
{
	struct image_request wanted;

	if (prepare(invocation, false, &wanted, err) < 0)
		return -1;

	int status = image_helper_run_on_terminal("sign", &wanted, err);

	return status > 0 ? STATUS_FATAL : status;
}

static const char *type_of(const json_t *object)
{
	static const char *const names[] = {
		"Def.FILE",  "Env.Vars",      "JSON.Labels", "FS",
		"Signature", "JSON.Generic",  "Generic/Raw", "Cryptographic Message",
		"SBOM",	     "OCI.RootIndex", "OCI.Blob",
	};
	uint64_t index = json_count_at(object, "type") - FIRST_OBJECT_TYPE;

	return index < COUNT(names) ? names[index] : "Unknown";
}

static void print_table(const json_t *objects)
{
	const json_t *object;
	size_t index;

	puts("Objects verified:\nID  |GROUP   |LINK    |TYPE\n"
	     "------------------------------------------------");
	json_array_foreach (objects, index, object) {
		uintmax_t link = json_count_at(object, "link");
		bool is_group = json_is_true(json_object_get(object, "links_to_group"));

		printf("%-4ju|%-8ju|%-8s|%s\n", (uintmax_t)json_count_at(object, "id"),
		       (uintmax_t)json_count_at(object, "group"),
		       link ? format(is_group ? "%ju (G)" : "%ju", link) : "NONE", type_of(object));
	}
}

static void print_json(const json_t *result)
{
	json_t *signers = json_permanent(json_array());
	const json_t *object;
	size_t index;

	/* The empty members describe a PGP key. */
	json_array_foreach (json_object_get(result, "objects"), index, object)
		json_array_append_new(signers,
				      json_pack("{s{ss ss ss sb sb sb}}", "Signer", "Partition",
						type_of(object), "Name", "unknown", "Fingerprint",
						"", "KeyLocal", false, "KeyCheck", false,
						"DataCheck", true));
	json_print(json_permanent(json_pack("{sO sO}", "Signatures",
					    json_object_get(result, "signatures"), "SignerKeys",
					    signers)));
}

int verb_verify(const struct invocation *invocation, struct error *err)
{
	struct image_request wanted;
	const json_t *result;
	struct bytes answer;

	if (prepare(invocation, true, &wanted, err) < 0 ||
	    image_helper_ask("verify-sif", &wanted, &answer, err) < 0 ||
	    !(result = json_parse(&answer, err)))
		return -1;
	if (flag_is_on(invocation, "json"))
		print_json(result);
	else
		print_table(json_object_get(result, "objects"));
	say("Verified signature(s) from image '%s'", invocation->operands.items[0]);
	return 0;
}
