#include "launcher/devices/oci_files.h"

#include <regex.h>
#include <strings.h>

#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/command/oci_hooks.h"

#define DEFAULT_SECONDS 60

int oci_hook_add(const json_t *hook, const char *stage, struct origin origin, struct plan *plan,
		 struct error *err)
{
	uint64_t seconds = json_count_at(hook, "timeout");
	struct oci_hook added = { STAGE_PRESTART,
				  json_text_at(hook, "path"),
				  json_words_at(hook, "args"),
				  json_words_at(hook, "env"),
				  seconds ? (double)seconds : DEFAULT_SECONDS,
				  origin };

	while (added.stage < STAGE_COUNT && !(stage && equal(stage, hook_stage_names[added.stage])))
		added.stage++;
	if (added.stage == STAGE_COUNT)
		return fail(err, "'%s' is no stage of an OCI hook; see berth-hooks(7)",
			    stage ? stage : "");
	if (!added.path || *added.path != '/')
		return fail(err, "a hook needs an absolute \"path\"");
	if (!added.args.count)
		list_add(&added.args, added.path);
	list_add(&plan->hooks, added);
	return 0;
}

/* This and the next three functions return 1 for a match, 0 for none, and -1 on failure. */
static int matches(const char *text, const char *pattern, struct error *err)
{
	regex_t compiled;

	if (!pattern || regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
		return fail(err, "'%s' is no regular expression", pattern ? pattern : "");

	bool found = regexec(&compiled, text, 0, NULL, 0) == 0;

	regfree(&compiled);
	return found;
}

static int annotations_match(const json_t *wanted, const struct plan *plan, struct error *err)
{
	const json_t *value;
	const char *key;

	json_object_foreach ((json_t *)wanted, key, value) {
		int found = 0;

		list_each (annotation, &plan->annotations)
			if (!found && (found = matches(annotation->key, key, err)) > 0)
				found = matches(annotation->value, json_string_value(value), err);
		if (found <= 0)
			return found;
	}
	return 1;
}

static int command_matches(const json_t *when, const struct plan *plan, struct error *err)
{
	struct words patterns = json_words_at(when, "commands");
	int found = !patterns.count;

	list_each (pattern, &patterns)
		found = found ? found : matches(plan_whole_command(plan).items[0], *pattern, err);
	return found;
}

static int conditions_hold(const json_t *when, bool has_binds, const struct plan *plan,
			   struct error *err)
{
	const json_t *always = json_object_get(when, "always"),
		     *binds = json_object_get(when, "hasBindMounts"),
		     *annotations = json_object_get(when, "annotations");

	if (!always && !binds && !annotations && !json_object_get(when, "commands"))
		return fail(err, "\"when\" needs a condition, such as \"always\": true");
	if ((always && !json_is_true(always)) || (binds && !(json_is_true(binds) && has_binds)))
		return 0;

	int found = annotations_match(annotations, plan, err);

	return found > 0 ? command_matches(when, plan, err) : found;
}

static int apply(const struct oci_hook_file *file, bool has_binds, struct plan *plan,
		 struct error *err)
{
	struct words stages = json_words_at(file->contents, "stages");
	int wanted = conditions_hold(json_object_get(file->contents, "when"), has_binds, plan, err);

	if (!stages.count)
		return fail(err, "it needs \"stages\"");
	list_each (stage, &stages)
		if (wanted > 0 &&
		    oci_hook_add(json_object_get(file->contents, "hook"), *stage,
				 origin_of(ORIGIN_OCI_HOOK_FILE, file->path), plan, err) < 0)
			return -1;
	return wanted < 0 ? -1 : 0;
}

static int by_name(const void *a, const void *b)
{
	const struct oci_hook_file *left = a, *right = b;

	return strcasecmp(path_name(left->path), path_name(right->path));
}

int oci_files_apply(const struct oci_hook_files *files, bool has_binds, struct plan *plan,
		    struct error *err)
{
	if (files->count)
		qsort(files->items, files->count, sizeof *files->items, by_name);
	list_each (file, files)
		if (apply(file, has_binds, plan, err) < 0)
			return fail_within(err, "the OCI hook %s", file->path);
	return 0;
}
