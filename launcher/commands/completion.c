#include "launcher/commands/completion.h"

#include <stdio.h>

#include "images/index/record.h"
#include "launcher/commands/command_table.h"
#include "launcher/datasets/site_datasets.h"
#include "launcher/history/past_job.h"
#include "launcher/request/config.h"
#include "launcher/request/option_table.h"
#include "launcher/request/options.h"
#include "launcher/request/user.h"
#include "runtime/base/directory.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/state/job_state.h"

/* Words that need quoting are left out: a shell would interpret them, and some names are
 * untrusted. */
static void offer(const char *typed, const char *word, const char *description)
{
	if (word && after(word, typed) && equal(word, text_shell_word(word)))
		printf("%s\t%s\n", word, description ? text_printable(description) : "");
}

static void offer_verbs(const char *group, const char *typed)
{
	const char *last = "";

	for (const struct verb *verb = verbs; verb->name; verb++) {
		const char *rest = after(verb->name, group);
		const char *word = rest ? text_before(rest, " ") : last;

		if (!equal(word, last))
			offer(typed, last = word, strchr(rest, ' ') ? NULL : verb->summary);
	}
}

static void offer_datasets(const struct config *config, const char *typed)
{
	struct site_datasets site;

	site_datasets_read(config, &site);
	list_each (dataset, &site.datasets)
		offer(typed, dataset->name, dataset->version);
}

static void offer_images(const struct config *config, const char *typed)
{
	struct image_record record;
	struct words names;

	list_each (alias, &config->aliases)
		offer(typed, text_before(*alias, "="), NULL);
	list_each (library, &config->library) {
		directory_names(AT_FDCWD, path_join(*library, "names"), &names);
		list_each (name, &names) {
			if (!record_read(AT_FDCWD, format("%s/names/%s", *library, *name), &record))
				continue;

			const char *bare = after(record.reference, "docker.io/library/");

			offer(typed, bare ? bare : record.reference, NULL);
		}
	}
}

static void offer_jobs(const char *typed)
{
	struct job_states jobs;
	struct error ignored;

	job_states_find(&jobs, &ignored);
	list_each (job, &jobs)
		offer(typed, job_state_get(job, job_state_get(job, "name") ? "name" : "id"),
		      job_state_get(job, "image"));
}

static void offer_past_jobs(const char *history, const char *typed)
{
	enum { OFFERED = 30 };
	struct history_listing listing;
	struct error ignored;

	offer(typed, "last", NULL);
	if (!history || history_list(history, &listing, &ignored) < 0)
		return;

	const struct past_jobs jobs = past_jobs_from(&listing.entries);

	for (size_t i = jobs.count; i-- && i + OFFERED >= jobs.count;)
		offer(typed, past_job_id(&jobs.items[i]), jobs.items[i].first->name);
}

/* placeholder is the word that stands for the argument in --help. group is the option's name,
 * or the verb's first word. */
static void offer_for(const char *placeholder, const char *group, const char *typed)
{
	struct user user = user_find();
	struct config config;
	struct error ignored;

	if (config_load(&user, &config, &ignored) < 0)
		return;
	if (equal(group, "dataset") && strstr(placeholder, "NAME"))
		offer_datasets(&config, typed);
	if (strstr(placeholder, "IMAGE"))
		offer_images(&config, typed);
	if (strstr(placeholder, "JOB") && equal(group, "job"))
		offer_past_jobs(config.history, typed);
	else if (strstr(placeholder, "JOB"))
		offer_jobs(typed);
	if (text_matches(placeholder,
			 "*IMAGE* *FILE* *DIR* *SRC* *PATH* *SOURCE* *RECIPE* *COMMAND* *ARG*"))
		puts(":files");
}

static void complete_arguments(const struct verb *verb, char *const *words)
{
	struct words placeholders = text_split(verb->operands, ' ');
	const struct options options = options_of(verb->syntax);
	const struct option *awaiting = NULL;
	size_t operands = 0;
	bool options_ended = false;

	for (; words[1]; words++) {
		bool is_option = !awaiting && !options_ended && **words == '-';
		const struct option *option = is_option ? option_find(&options, *words) : NULL;

		operands += !is_option && !awaiting;
		options_ended = options_have_ended(verb->syntax, operands);
		awaiting = option && option->argument ? option : NULL;
	}
	if (awaiting) {
		offer_for(awaiting->argument, awaiting->name, *words);
	} else if (**words == '-' && !options_ended) {
		list_each (option, &options)
			offer(*words, format("--%s", option->name), option->help);
	} else if (operands < verb->most) {
		offer_for(
			placeholders.items[operands < placeholders.count ? operands
									 : placeholders.count - 1],
			text_before(verb->name, " "), *words);
	}
}

int completion_print(char *const *words)
{
	if (!words[0])
		return STATUS_FAILED;

	size_t length = words[1] && text_matches(words[0], VERB_GROUPS) ? 2 : 1;
	const char *group = length == 2 ? format("%s ", words[0]) : "";

	verbosity = QUIET;
	if (!words[length])
		offer_verbs(group, words[length - 1]);
	for (const struct verb *verb = verbs; words[length] && verb->name; verb++)
		if (equal(verb->name, format("%s%s", group, words[length - 1])))
			complete_arguments(verb, words + length);
	return 0;
}
