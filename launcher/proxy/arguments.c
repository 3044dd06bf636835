#include "launcher/proxy/arguments.h"

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define COPY_BYTES_MAX (64 * MIB)

enum scripts { NO_SCRIPT, SCRIPT_ENDS_OPTIONS, SCRIPT_AMONG_OPTIONS };

/* The lists of options are patterns. An option that is not a switch takes the next word. */
static const struct client_syntax {
	const char *name;
	enum scripts scripts;
	const char *switches;
	const char *inputs;	 /* files that the command reads at once */
	const char *paths;	 /* files that the new job uses */
	const char *directories; /* where the new job starts */
	const char *exports;
} syntaxes[] = {
	{ "sbatch", SCRIPT_ENDS_OPTIONS,
	  "-[hHkOQsvVW] --consolidate-segments --contiguous --exclusive --external --get-user-env "
	  "--help --hold --ignore-pbs --nice --no-kill --no-requeue --oom-kill-step --overcommit "
	  "--oversubscribe --parsable --propagate --quiet --reboot --requeue --spread-job "
	  "--spread-segments --stepmgr --test-only --usage --use-min-nodes --verbose --version "
	  "--wait",
	  "-F --nodefile --export-file --bbf", "-[oei] --output --error --input", "-D --chdir",
	  "--export" },
	{ "qsub", SCRIPT_AMONG_OPTIONS, "-[EfhInVxXz] --*", "", "-[oe]", "-[dw]", "-v" },
	/* Its operands are not files, so it does not matter which options are switches. */
	{ "kubectl", NO_SCRIPT, "-[!f] --[!f]* --force", "-f --filename", "", "", "" },
};

struct translation {
	const struct caller *caller;
	const struct client_syntax *syntax;
	const char *copies;
	struct host_arguments *arguments;
	size_t next;
};

/* The copy keeps the file's name, because that is the default name of the job. */
static const char *copy_input(const struct translation *self, const char *path, int file,
			      struct error *err)
{
	const char *directory = format("%s/%zu", self->copies, self->next);
	const char *copy = path_join(directory, path_name(path));
	struct bytes contents;

	if (read_to_end(file, COPY_BYTES_MAX, &contents) == 0 &&
	    make_directories(AT_FDCWD, directory, 0700) == 0 &&
	    file_write(AT_FDCWD, copy, contents.data, contents.size, 0700) == 0)
		return copy;
	error_set_errno(err, "copy %s out of the job", path);
	error_append(
		err,
		"put a file over %zu MiB in the working directory, and otherwise make room in %s",
		COPY_BYTES_MAX / MIB, path_parent(self->copies));
	return NULL;
}

/* What the job cannot open is left to the command, which may find it on the host. */
static const char *input_on_host(const struct translation *self, const char *path,
				 struct error *err)
{
	const struct caller *caller = self->caller;
	auto_close int file =
		equal(path, "-") ? -1 : caller_open(caller, path, O_RDONLY | O_NOCTTY);
	const char *on_host = caller_path_on_host(caller, path);
	struct stat status;

	if (file < 0 || fstat(file, &status) < 0)
		return path;
	if (*path != '/' && caller->host_directory &&
	    is_same_file(path_join(caller->host_directory, path), file))
		return path;
	if (is_same_file(on_host, file))
		return on_host;
	return S_ISDIR(status.st_mode) ? path : copy_input(self, path, file, err);
}

static const char *value_on_host(struct translation *self, const char *option, const char *value,
				 struct error *err)
{
	const struct client_syntax *syntax = self->syntax;
	bool is_directory = text_matches(option, syntax->directories);

	self->arguments->names_directory |= is_directory;
	if (text_matches(option, syntax->exports))
		self->arguments->exported = text_split(value, ',');
	if (text_matches(option, syntax->inputs))
		return input_on_host(self, value, err);
	if ((!is_directory && !text_matches(option, syntax->paths)) ||
	    (*value != '/' && self->caller->host_directory))
		return value;

	const char *on_host = caller_path_on_host(self->caller, value);

	return !on_host ? value : ends_with(value, "/") ? format("%s/", on_host) : on_host;
}

/* A long option may be abbreviated. */
static bool is_switch(const struct client_syntax *syntax, const char *option)
{
	return text_matches(option, syntax->switches) ||
	       (after(option, "--") && strstr(syntax->switches, format(" %s", option)));
}

/* The value starts at offset in the current word. At the end of the words there is none. */
static int translate_value(struct translation *self, const char *option, size_t offset,
			   struct error *err)
{
	struct words *words = &self->arguments->words;

	if (self->next == words->count)
		return 0;

	const char *word = words->items[self->next];
	const char *value = value_on_host(self, option, word + offset, err);

	if (!value)
		return -1;
	words->items[self->next] = format("%.*s%s", (int)offset, word, value);
	return 0;
}

static int translate_option(struct translation *self, const char *word, struct error *err)
{
	const char *option = text_before(word, "=");
	size_t end = strlen(option);

	if (after(word, "--")) {
		if (word[end])
			return translate_value(self, option, end + 1, err);
	} else {
		/* Letters may be joined, as in -Wolog. */
		for (end = 2; is_switch(self->syntax, option = format("-%c", word[end - 1])); end++)
			if (!word[end] || self->syntax->scripts == NO_SCRIPT)
				return 0;
		if (word[end])
			return translate_value(self, option, end, err);
	}
	if (is_switch(self->syntax, option))
		return 0;
	self->next++;
	return translate_value(self, option, 0, err);
}

static int translate(struct translation *self, struct error *err)
{
	struct words *words = &self->arguments->words;
	enum scripts scripts = self->syntax->scripts;
	bool has_options = true;

	for (self->next = 1; self->next < words->count; self->next++) {
		const char **word = &words->items[self->next];

		if (has_options && equal(*word, "--")) {
			/* After this, qsub and kubectl take a command that runs elsewhere. */
			if (scripts != SCRIPT_ENDS_OPTIONS)
				return 0;
			has_options = false;
		} else if (has_options && text_matches(*word, "-?*")) {
			if (translate_option(self, *word, err) < 0)
				return -1;
		} else if (scripts != NO_SCRIPT && !equal(*word, ":")) {
			if (!(*word = input_on_host(self, *word, err)))
				return -1;
			if (scripts == SCRIPT_ENDS_OPTIONS)
				return 0;
		}
	}
	return 0;
}

int arguments_for_host(const struct caller *caller, const char *copies,
		       struct host_arguments *arguments, struct error *err)
{
	*arguments = (struct host_arguments){ 0 };
	words_append(&arguments->words, &caller->arguments);
	arguments->words.items[0] = path_name(arguments->words.items[0]);
	array_each (syntax, syntaxes) {
		if (!equal(syntax->name, arguments->words.items[0]))
			continue;
		arguments->queues_job = syntax->scripts != NO_SCRIPT;
		return translate(&(struct translation){ caller, syntax, copies, arguments, 0 },
				 err);
	}
	return 0;
}
