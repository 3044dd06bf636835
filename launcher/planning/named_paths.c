#include "launcher/planning/named_paths.h"

#include <fnmatch.h>

#include "launcher/planning/binds.h"
#include "launcher/view/view.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

static const char credentials[] = "*_LICENSE *_LICENSE_FILE *_LICENCE *_LICENCE_FILE KRB5_CONFIG "
				  "X509_USER_PROXY X509_CERT_DIR X509_VOMS_DIR "
				  "BEARER_TOKEN_FILE";
/* This is mounted writable, because Kerberos adds new tickets to its cache. */
static const char tickets[] = "KRB5CCNAME";
static const char caches[] =
	"HF_HOME HF_HUB_CACHE HF_DATASETS_CACHE HUGGINGFACE_HUB_CACHE TRANSFORMERS_CACHE "
	"TORCH_HOME SENTENCE_TRANSFORMERS_HOME KERAS_HOME TFHUB_CACHE_DIR TFDS_DATA_DIR NLTK_DATA "
	"OLLAMA_MODELS TEMPLATEFLOW_HOME";

/* Returns "ro", "rw" or "no". Of the config's patterns, the last that matches counts. */
static const char *mode_for(const struct words *configured, const char *name)
{
	const char *mode = text_matches(name, credentials)			       ? "ro"
			   : text_matches(name, caches) || text_matches(name, tickets) ? "rw"
										       : "no";

	list_each (entry, configured)
		if (fnmatch(text_before(*entry, "="), name, 0) == 0)
			mode = strchr(*entry, '=') + 1;
	return mode;
}

struct named_paths {
	const struct words *left_out;
	bool may_create_directories;
	struct servers *servers;
	struct mounts *mounts;
};

static void mount_path(const struct named_paths *self, const char *name, const char *path,
		       bool read_only)
{
	const char *unseen = view_unseen(self->mounts, path);
	const char *outage = unseen ? servers_outage(self->servers, unseen) : NULL;
	const struct mount bind = { MOUNT_BIND,
				    unseen,
				    unseen,
				    origin_of(ORIGIN_VARIABLE, name),
				    .read_only = read_only,
				    .unless_in_image = true,
				    .writable_parents =
					    unseen && view_holder(self->mounts, unseen) };
	struct error err;

	if (!unseen || view_holds_mounts(self->mounts, unseen) ||
	    words_contain(self->left_out, unseen))
		return;
	if (outage) {
		plan_dead_bind(&bind, outage, self->mounts);
		return;
	}
	if (would_hide_image(unseen) && (is_directory(AT_FDCWD, unseen) || !read_only))
		return;
	/* The library would create its cache at the first download, but in the throw-away root. */
	if (text_matches(name, caches) && self->may_create_directories && !after(unseen, "/tmp/"))
		make_directories(AT_FDCWD, unseen, 0777);
	if (view_add_host(self->mounts, bind, &err) < 0)
		say_detail("$%s is not shown to the job: %s", name, err.text);
}

void plan_named_paths(const struct words *configured, const struct words *left_out,
		      bool may_create_directories, struct servers *servers, struct plan *plan)
{
	const struct named_paths self = { left_out, may_create_directories, servers,
					  &plan->mounts };

	list_each (variable, &plan->environment) {
		if (!variable->value || !strchr(variable->value, '/') ||
		    variable->precedence == FROM_IMAGE)
			continue;

		const char *mode = mode_for(configured, variable->name);

		if (equal(mode, "no") || strstr(variable->value, "://"))
			continue;

		/* A value may have other parts, as in FILE:/tmp/krb5cc_1000 or
		 * 27000@server:/opt/licence.dat. */
		struct words parts = text_split(variable->value, ':');

		list_each (part, &parts)
			if (**part == '/')
				mount_path(&self, variable->name, path_normal("/", *part),
					   equal(mode, "ro"));
	}
}
