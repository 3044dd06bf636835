#include "launcher/build/host_source.h"

#include <wordexp.h>

#include "launcher/build/scripts_tmp.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/command/copy_ops.h"

static struct words matches_of(const char *pattern)
{
	struct words sources;
	struct error ignored;

	copy_op_sources(&(struct copy_op){ .source = pattern }, &sources, &ignored);
	return sources;
}

/* Apptainer expands the host's variables. Returns NULL if one of them is not set. */
static const char *expand(const char *source)
{
	wordexp_t words;

	if (!strchr(source, '$') || strpbrk(source, "\"`") || matches_of(source).count)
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
static const char *place_of_source(const struct build_step *step, const struct build_action *copy,
				   const char *source)
{
	const char *place = source ? scripts_tmp_place(step, copy, path_absolute(source)) : NULL;

	return place && *place ? place : NULL;
}

bool host_source_is_late(const struct build_step *step, const struct build_action *copy)
{
	return !copy->from_stage && place_of_source(step, copy, expand(copy->source));
}

int host_source_check_links(const struct build_step *step, const struct build_action *copy,
			    const char *scripts_tmp, struct error *err)
{
	const char *source = copy->from_stage ? NULL : expand(copy->source),
		   *place = place_of_source(step, copy, source);
	struct words paths = { 0 };

	if (place)
		paths = matches_of(path_join(scripts_tmp, place));
	if (source && !paths.count)
		paths = matches_of(source);
	/* A link on the way may be the reason that nothing matches. */
	if (place && !paths.count)
		list_add(&paths, path_join(scripts_tmp, place));
	return scripts_tmp_check_paths(step, copy, scripts_tmp, &paths, err);
}

int host_source_find(const struct build_step *step, const struct build_action *copy,
		     const char *scripts_tmp, struct build_action *found, struct error *err)
{
	*found = *copy;
	if (!(found->source = expand(copy->source)))
		return fail(err,
			    "%s has a variable that is not set, or a command; export the variable, "
			    "or write the path",
			    copy->source);

	const char *place = place_of_source(step, copy, found->source),
		   *made = place ? path_join(scripts_tmp, place) : NULL;

	if (!made || !matches_of(made).count)
		return copy_op_sources(&(struct copy_op){ .source = found->source },
				       &(struct words){ 0 }, err);
	/* The host's may be an old copy, or what the script meant to add to. */
	if (matches_of(found->source).count)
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
