#include "launcher/project/job_scripts.h"

#include <ctype.h>
#include <elf.h>
#include <fnmatch.h>

#include "launcher/project/project_listing.h"
#include "launcher/project/script_words.h"
#include "launcher/view/view.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"
#include "runtime/command/script.h"

/* Each lookup may be a request to a busy file server, and all of them come before the start. */
enum {
	LOOKUPS_MAX = 2000,
	ARGUMENTS_MAX = 100,
	FILES_MAX = 300,
	DIRECTORIES_MAX = 16,
	MATCHES_MAX = 50
};
#define SCRIPT_MAX (256 * KIB)
#define ALL_SCRIPTS_MAX (2 * MIB)

static const char data_names[] =
	"*.csv *.tsv *.txt *.log *.json *.yaml *.yml *.md *.gz *.zip *.tar *.png *.jpg *.npy *.pt "
	"*.h5 *.nc *.fa *.fasta *.fastq *.bam *.vcf *.c *.h *.cpp *.o *.so *.so.* *.xclbin *.sif";
static const char shell_names[] = "*.sh *.bash";

struct search {
	const struct plan *plan;
	const char *workdir;
	struct job_scripts found;
	struct words text_directories; /* the directory of each of found.texts */
	struct words directories;      /* named by cd or PATH; relative paths may start there */
	struct words search_path;      /* those directories that are on PATH */
	unsigned lookups;
	size_t text_bytes;
	struct project_listing listing;
	bool is_listed;
};

static void add_text(struct search *self, const char *path)
{
	struct text_head head;

	if (self->text_bytes >= ALL_SCRIPTS_MAX || user_text_read_head(path, SCRIPT_MAX, &head) < 0)
		return;
	self->text_bytes += strlen(head.text);
	list_add(&self->found.texts, head.text);
	list_add(&self->text_directories, path_parent(path));
}

/* Returns NULL if the file is neither a program nor a script. */
static struct project_file *file_at(struct search *self, const char *real, enum use use)
{
	struct project_file file = { .path = path_below(real, self->workdir) };
	bool is_for_shell = use == USE_SHELL || text_matches(real, shell_names);
	char head[SELFMAG + 1];
	struct script script;
	struct error err;

	list_each (known, &self->found.files)
		if (equal(known->path, file.path))
			return known;
	if (self->found.files.count == FILES_MAX ||
	    file_read_head(AT_FDCWD, real, head, sizeof head) < 0)
		return NULL;
	if (script_read(real, &script, &err) < 0) {
		if (is_for_shell && !words_contain(&self->found.problems, err.text))
			list_add(&self->found.problems, text_copy(err.text));
		return NULL;
	}
	if (!equal(head, ELFMAG)) {
		if (!script.interpreter ||
		    (script.is_guessed && !is_for_shell && use != USE_INTERPRETER))
			return NULL;
		add_text(self, real);
	}
	file.is_from_windows = script.from_windows;
	list_add(&self->found.files, file);
	return &self->found.files.items[self->found.files.count - 1];
}

static void add_directory(struct words *directories, const char *path)
{
	if (directories->count < DIRECTORIES_MAX && !words_contain(directories, path))
		list_add(directories, path);
}

/* Returns whether the path exists in the project. */
static bool note_path(struct search *self, const char *path, enum use use)
{
	struct stat status;
	const char *real =
		self->lookups++ < LOOKUPS_MAX && stat(path, &status) == 0 ? path_real(path) : NULL;

	if (!real || !path_below(real, self->workdir))
		return false;
	if (use == USE_DIRECTORY || use == USE_SEARCH_PATH) {
		add_directory(&self->directories, real);
		if (use == USE_SEARCH_PATH)
			add_directory(&self->search_path, real);
		return true;
	}

	struct project_file *file = S_ISREG(status.st_mode) ? file_at(self, real, use) : NULL;

	if (file) {
		file->is_executed |= use == USE_COMMAND || use == USE_ARGUMENT;
		file->is_shell_text |= use == USE_SHELL;
	}
	return true;
}

/* Notes the files, at any depth, whose paths end in pattern. Very many matches are taken for
 * data. */
static void note_matches(struct search *self, const char *pattern, enum use use)
{
	const char *anywhere = format("*/%s", pattern);
	struct words matches = { 0 };

	if (self->lookups++ >= LOOKUPS_MAX)
		return;
	if (!self->is_listed)
		self->listing = project_listing_read(self->workdir);
	self->is_listed = true;
	list_each (path, &self->listing.files)
		if ((fnmatch(pattern, *path, FNM_PATHNAME) == 0 ||
		     (*pattern != '*' && fnmatch(anywhere, *path, 0) == 0)) &&
		    !text_matches(*path, data_names))
			list_add(&matches, *path);
	list_each (path, &matches)
		if (matches.count <= MATCHES_MAX)
			note_path(self, path_join(self->workdir, *path), use);
}

/* A variable in front, as in $DIR/prep.sh, may stand for any directory. */
static void note_relative(struct search *self, const char *path, const char *here, enum use use)
{
	bool is_bare = !strchr(path, '/'), is_found = false;
	bool is_script =
		text_matches(path, shell_names) || (use == USE_COMMAND && after(path, "./"));
	const char *ending = path_normal("/", path) + 1;
	struct words starts = words_of(self->workdir);

	if (strpbrk(path, "*?[")) {
		if (is_script || !is_bare)
			note_matches(self, ending, use);
		return;
	}
	if (is_bare && !is_script && (use == USE_COMMAND || use == USE_ARGUMENT)) {
		starts = use == USE_COMMAND ? self->search_path : (struct words){ 0 };
	} else {
		words_add(&starts, equal(here, self->workdir) ? NULL : here);
		words_append(&starts, &self->directories);
	}
	list_each (start, &starts)
		is_found |= note_path(self, format("%s/%s", *start, path), use);
	if (is_script && !is_found)
		note_matches(self, ending, use);
}

/* Most words of a script are neither paths nor the names of scripts. */
static bool may_name_file(const struct search *self, const struct script_word *word)
{
	if (ends_with(word->text, "/"))
		return word->use == USE_DIRECTORY || word->use == USE_SEARCH_PATH;
	if (word->use == USE_ARGUMENT || (word->use == USE_COMMAND && !self->search_path.count))
		return strchr(word->text, '/') || ends_with(word->text, "sh");
	return true;
}

static void note_word(struct search *self, const struct script_word *word, const char *here)
{
	const char *variable = strpbrk(word->text, "${")
				       ? strrchr(word->text, strchr(word->text, '$') ? '$' : '{')
				       : NULL;
	const char *path = variable ? strchr(variable, '/') : word->text;

	if (!path || !*path || *path == '-' || !may_name_file(self, word) ||
	    text_matches(path, data_names))
		return;
	if (variable || word->follows_value || *path != '/') {
		note_relative(self, *path == '/' ? format(".%s", path) : path, here, word->use);
	} else if ((path = path_below(path_normal("/", path), self->plan->directory))) {
		note_relative(self, format("./%s", path), self->workdir, word->use);
	}
}

/* If the command is a script, berth starts it itself, so the file needs no repair. */
static void note_command(struct search *self, const char *name)
{
	const char *path =
		view_on_host(&self->plan->mounts, path_normal(self->plan->directory, name));
	struct stat status;
	struct script script;
	struct error ignored;

	if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    script_read(path, &script, &ignored) < 0)
		return;
	if (script.interpreter)
		add_text(self, path);
	else
		note_path(self, path, USE_COMMAND);
}

struct job_scripts job_scripts_find(const struct plan *plan, const char *workdir,
				    const struct words *command)
{
	const struct words first = { command->items, command->count < ARGUMENTS_MAX
							     ? command->count
							     : ARGUMENTS_MAX };
	struct script_words words = script_words_of_arguments(&first);
	struct search self = { .plan = plan, .workdir = workdir };

	note_command(&self, command->items[0]);
	list_each (word, &words)
		note_word(&self, word, workdir);
	for (size_t i = 0; i < self.found.texts.count; i++) {
		words = script_words_of_text(self.found.texts.items[i]);
		list_each (word, &words)
			note_word(&self, word, self.text_directories.items[i]);
	}
	self.found.script_count = self.found.texts.count;
	words_append(&self.found.texts, command);
	return self.found;
}

static bool is_in_name(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

bool job_scripts_mention(const struct job_scripts *scripts, const char *word)
{
	list_each (text, &scripts->texts)
		for (const char *found = *text; (found = strstr(found, word)); found++)
			if ((found == *text || !is_in_name(found[-1])) &&
			    !is_in_name(found[strlen(word)]))
				return true;
	return false;
}
