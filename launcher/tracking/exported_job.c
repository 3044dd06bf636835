#include "launcher/tracking/exported_job.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "launcher/history/redaction.h"
#include "launcher/run/preflight.h"
#include "launcher/submit/directives.h"
#include "launcher/tracking/restoration.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"
#include "runtime/base/user_text.h"

#define FORMAT_KEY "berth_job"
#define FILE_SIZE_MAX (64 * MIB)
/* These belong to one site or one user. --native could also run any command on this host. */
#define LOCAL_OPTIONS "--native=* --scheduler=* --queue=* --account=* --workdir=*"

enum { EXPORT_VERSION = 1, SCRIPT_LINES_SHOWN = 40 };

static bool is_export(const char *path)
{
	char head[64];

	return file_read_head(AT_FDCWD, path, head, sizeof head) == 0 &&
	       strstr(head, "\"" FORMAT_KEY "\"");
}

static int add_code(const json_t *record, const char *workdir, json_t *exported, struct error *err)
{
	struct restoration restored = { 0 };
	const json_t *code = json_object_get(record, "code");
	const char *commit = json_text_at(code, "commit");

	if (restoration_code((json_t *)record, workdir, &restored, err) < 0)
		return -1;

	struct words patches = restored.source.patches;

	if (restored.pins.script.text) {
		json_t *script = json_pack("{sI}", "word", (json_int_t)restored.pins.script.word);

		json_set_exact(script, "path", restored.pins.script.path);
		json_set_exact(script, "text", restored.pins.script.text);
		json_object_set_new(exported, "script", script);
	}
	if (!commit && !patches.count) {
		say_error("the job's directory was not under git, so the file holds no code%s; "
			  "send the "
			  "rest yourself",
			  restored.pins.script.text ? " but the script" : "");
		return 0;
	}
	if (!json_object_get(code, "patches")) {
		const char *changes =
			patches.count ? patches.items[0] : git_read_code(workdir).changes;
		const char *whole = git_whole_patch(workdir, commit, err);

		if (!whole)
			return fail_within(err, "pack the code, which may have %zu MiB",
					   SPAWN_ANSWER_MAX / MIB);
		patches = words_of(whole);
		words_add(&patches, changes);
	}

	json_t *packed = json_object();

	json_set_exact(packed, "commit", commit);
	json_set_exact_words(packed, "patches", &patches);
	json_object_set_new(exported, "code", packed);
	return 0;
}

static int write_file(const char *path, const char *text, struct error *err)
{
	const char *partial = format("%s.%d.partial", path, getpid());

	if (file_write(AT_FDCWD, partial, text, strlen(text), 0666) == 0 &&
	    rename(partial, path) == 0)
		return 0;
	error_set_errno(err, "write %s", path);
	unlink(partial);
	return fail_advice(err, "name a file in a directory that you can write to");
}

static void warn_of_secrets(const json_t *exported, const char *path)
{
	struct words texts = json_exact_words_at(json_object_get(exported, "code"), "patches");

	words_add(&texts, json_exact_at(json_object_get(exported, "script"), "text"));
	list_each (text, &texts)
		if (redact_text(*text) != *text) {
			say_error("the code in %s seems to hold a password or a token; read it "
				  "before you "
				  "send it",
				  path);
			return;
		}
}

int exported_job_write(const json_t *record, bool was_queued, const struct config *config,
		       const char *path, struct error *err)
{
	const struct job_description own = job_description_of(record);
	struct job_description job = { was_queued ? "submit" : "run", .command = own.command,
				       .datasets = own.datasets };
	json_t *exported = json_permanent(json_pack("{si}", FORMAT_KEY, EXPORT_VERSION));
	struct words caveats = { 0 };

	if (file_exists(AT_FDCWD, path) && !is_export(path))
		return fail(
			err,
			"%s exists and is no exported job, so it is left as it is; name another "
			"file",
			path);
	if (restoration_check(record, err) < 0 ||
	    !(job.image = restoration_image(record, config, &caveats, err)))
		return -1;
	list_each (option, &own.options)
		words_add(&job.options, text_matches(*option, LOCAL_OPTIONS) ? NULL : *option);
	job_description_add(exported, &job);
	if (add_code(record, own.workdir ? own.workdir : "/", exported, err) < 0 ||
	    write_file(path, json_format(exported), err) < 0)
		return -1;
	warn_of_secrets(exported, path);
	if (!after(job.image, "docker://"))
		say("the image is not in a registry; to hand it on too, run berth image export %s "
		    "IMAGE.sif, which the colleague names with --image",
		    text_shell_word(job.image));
	return 0;
}

static int check_options(const struct words *words, struct error *err)
{
	const struct options known = options_of(&submit_syntax);

	list_each (word, words) {
		const struct option *option =
			after(*word, "--") ? option_find(&known, text_before(*word, "=")) : NULL;

		/* An option without its value would take the next word for that. */
		if (!option || !option->argument != !strchr(*word, '=') ||
		    (option->flags & DROP_IN_HISTORY) ||
		    text_matches(*word, LOCAL_OPTIONS " --help"))
			return fail(err, "it has the option %s, which no exported job may have",
				    *word);
	}
	return 0;
}

static int check_script(const json_t *script, struct error *err)
{
	const char *text = json_exact_at(script, "text");
	const struct words directives = directives_of(text ? text : "");

	if (text && strlen(text) > FROZEN_SCRIPT_MAX)
		return fail(err, "its script is longer than the limit of %zu KiB",
			    FROZEN_SCRIPT_MAX / KIB);
	return directives_directory(&directives)
		       ? fail(err,
			      "its script chooses the directory %s, and an exported job runs in "
			      "yours; remove that line",
			      directives_directory(&directives))
		       : 0;
}

json_t *exported_job_read(const char *path, struct error *err)
{
	char *text;
	json_t *record = user_text_read(path, FILE_SIZE_MAX, &text, err) < 0
				 ? NULL
				 : json_parse_text(text, err);
	const struct words options = job_description_of(record).options;
	uint64_t version = json_count_at(record, FORMAT_KEY);

	if (record && version != EXPORT_VERSION)
		error_set(err, version ? "a newer berth wrote it; upgrade berth"
				       : "berth job export did not write it");
	else if (record && check_options(&options, err) == 0 &&
		 check_script(json_object_get(record, "script"), err) == 0) {
		/* Only the patches count, as the commit is not in this user's repository. */
		if (!json_exact_words_at(json_object_get(record, "code"), "patches").count)
			json_object_del(record, "code");
		return record;
	}
	error_prepend(err, "%s", path);
	return NULL;
}

static void show(const char *label, const char *text)
{
	if (text && *text)
		fprintf(stderr, "%-12s%s\n", label, text_printable(text));
}

static void show_code(const json_t *record)
{
	const json_t *script = json_object_get(record, "script");
	const struct words patches =
		json_exact_words_at(json_object_get(record, "code"), "patches");
	const char *text = json_exact_at(script, "text");
	const struct words lines = text_split(text_trimmed(text ? text : ""), '\n'),
			   directives = directives_of(text ? text : "");
	size_t bytes = 0;

	list_each (patch, &patches)
		bytes += strlen(*patch);
	show("Code",
	     bytes ? format("%s from the file, seen in place of your own", human_size(bytes).text)
		   : NULL);
	list_each (directive, &directives)
		show(directive == directives.items ? "Directives" : "", *directive);
	show("Script", text ? json_exact_at(script, "path") : NULL);
	for (size_t i = 0; text && i < MIN(lines.count, SCRIPT_LINES_SHOWN); i++)
		show("", format("| %s", lines.items[i]));
	if (lines.count > SCRIPT_LINES_SHOWN)
		show("", format("and %s",
				human_count(lines.count - SCRIPT_LINES_SHOWN, "more line").text));
}

static int show_mounts(struct request request, const struct context *context, struct error *err)
{
	const char *label = "Mounts";
	struct planned_job job;

	request.options.dry_run = true;
	if (preflight_plan(&request, context, &job, err) < 0)
		return -1;
	list_each (mount, &job.plan.mounts)
		if (mount->kind == MOUNT_BIND && mount->origin.kind != ORIGIN_BERTH) {
			show(label, format("%s at %s, %s", mount->source, mount->target,
					   mount->read_only ? "read-only" : "writable"));
			label = "";
		}
	return 0;
}

int exported_job_confirm(const struct command_line *line, const json_t *record,
			 const struct context *context, bool is_confirmed, struct error *err)
{
	const struct submit_options *options = &line->options.submit;
	const struct request request = request_from_operands(&options->job, &line->operands);
	struct words typed = { 0 };
	char answer[16] = "";

	options_write(&line->typed, ONLY_IN_RERUN, &typed);
	show("Image", request.image);
	show("Command",
	     request.command.count ? text_shell_line(&request.command) : "the image's own");
	show("Options", text_shell_line(&typed));
	show("Variables", options->job.environment.clean_env
				  ? NULL
				  : "all of yours, unless you give --clean-env");
	show_code(record);
	if (show_mounts(request, context, err) < 0)
		return -1;
	if (is_confirmed || options->job.dry_run)
		return 0;
	if (!isatty(STDIN_FILENO))
		return fail(err,
			    "nothing was run, as there is no terminal to ask at; if the above is "
			    "what you want, add --yes");
	fputs("Run this as you? [y/N] ", stderr);
	return fgets(answer, sizeof answer, stdin) &&
			       text_matches(text_trimmed(answer), "[yY] [yY][eE][sS]")
		       ? 0
		       : fail(err, "nothing was run");
}
