#include "launcher/build/host_source.h"

#include <wordexp.h>

#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/command/copy_ops.h"

static int check_exists(const char *pattern, struct error *err)
{
	struct words sources;

	return copy_op_sources(&(struct copy_op){ .source = pattern }, &sources, err);
}

/* Apptainer expands the host's variables. Returns NULL if one of them is not set. */
static const char *expand(const char *source)
{
	struct error ignored;
	wordexp_t words;

	if (!strchr(source, '$') || strpbrk(source, "\"`") || check_exists(source, &ignored) == 0)
		return source;
	/* The quotes keep blanks and patterns. glibc takes a default for an unset variable too. */
	if (wordexp(format("\"%s\"", source), &words,
		    WRDE_NOCMD | (strstr(source, ":-") ? 0 : WRDE_UNDEF)) != 0)
		return NULL;

	const char *expanded = words.we_wordc == 1 ? text_copy(words.we_wordv[0]) : NULL;

	wordfree(&words);
	return expanded;
}

/* Returns the source's path in the /tmp of the scripts that run before the copy, or NULL. */
static const char *place_in_scripts_tmp(const struct build_step *step,
					const struct build_action *copy)
{
	const char *source = copy->from_stage ? NULL : expand(copy->source);
	const char *tmpdir = getenv_filled("TMPDIR"), *in_tmpdir = NULL, *in_tmp = NULL;

	for (const struct build_action *earlier = step->actions.items; earlier < copy; earlier++) {
		if (!source || earlier->kind != ACTION_RUN_ON_HOST)
			continue;
		in_tmp = path_below(path_absolute(source), "/tmp");
		/* A script's TMPDIR is its /tmp, whatever the user's is. */
		if (tmpdir && strstr(earlier->text, "TMPDIR"))
			in_tmpdir = path_below(path_absolute(source), path_absolute(tmpdir));
	}

	const char *place = in_tmpdir ? in_tmpdir : in_tmp;

	return place && *place ? place : NULL;
}

bool host_source_is_late(const struct build_step *step, const struct build_action *copy)
{
	return place_in_scripts_tmp(step, copy);
}

int host_source_find(const struct build_step *step, const struct build_action *copy,
		     const char *scripts_tmp, struct build_action *found, struct error *err)
{
	struct error ignored;

	*found = *copy;
	if (!(found->source = expand(copy->source)))
		return fail(err,
			    "%s has a variable that is not set, or a command; export the variable, "
			    "or write the path",
			    copy->source);

	const char *place = place_in_scripts_tmp(step, copy),
		   *made = place ? path_join(scripts_tmp, place) : NULL;

	if (!made || check_exists(made, &ignored) < 0)
		return check_exists(found->source, err);
	/* The host's may be an old copy, or what the script meant to add to. */
	if (check_exists(found->source, &ignored) == 0)
		return fail(err,
			    "the host has %s, and a script has made another in its own /tmp; "
			    "remove the host's if it is old, or give one of them another name",
			    found->source);
	if (!copy->destination)
		found->destination = format("%s/", path_parent(path_normal("/", found->source)));
	else if (text_matches(found->source, "*/. */./"))
		made = format("%s/.", made);
	found->source = made;
	return 0;
}
