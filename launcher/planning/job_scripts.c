#include "launcher/planning/job_scripts.h"

#include <ctype.h>
#include <elf.h>
#include <glob.h>

#include "launcher/planning/view.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/command/script.h"

/* Each lookup may be a request to a busy file server, and all of them come before the start. */
enum { LOOKUPS_MAX = 2000, FILES_MAX = 300, DIRECTORIES_MAX = 16, HEAD_BYTES = 512 };
#define SCRIPT_MAX (256 * KIB)

static const char shells[] = "sh bash dash zsh ksh csh tcsh source .";
static const char interpreters[] =
	"python python[23]* Rscript perl ruby julia node torchrun sys.executable";
static const char menders[] = "dos2unix sed";
/* What follows these is data, whatever it starts with. */
static const char readers[] = "chmod cat cp mv rm ln ls echo printf print test grep head tail wc diff "
			      "git rsync tar md5sum sha256sum open import from";
static const char data_names[] =
	"*.csv *.tsv *.txt *.log *.json *.yaml *.yml *.md *.gz *.zip *.tar *.png *.jpg *.npy *.pt "
	"*.h5 *.nc "
	"*.fa *.fasta *.fastq *.bam *.vcf *.c *.h *.cpp *.o *.so *.so.* *.xclbin *.sif";

enum use { USE_CALL, USE_SHELL, USE_INTERPRETER, USE_MEND, USE_DATA, USE_DIRECTORY };

struct search {
	const struct plan *plan;
	const char *workdir;
	struct job_scripts found;
	struct words text_directories; /* for each of found.texts, where it lies */
	struct words directories;      /* that cd or PATH names; relative paths may start there */
	struct words searched;	       /* of those, the ones on PATH */
	struct words mended;
	unsigned lookups;
};

/* NULL unless it is in the project. */
static const char *look_up(struct search *self, const char *path, struct stat *status)
{
	const char *real =
		self->lookups++ < LOOKUPS_MAX && stat(path, status) == 0 ? path_real(path) : NULL;

	return real && path_below(real, self->workdir) ? real : NULL;
}

static void add_text(struct search *self, const char *path)
{
	char *text = allocate(SCRIPT_MAX);

	file_peek(AT_FDCWD, path, text, SCRIPT_MAX);
	text[text_from_windows(text, strlen(text))] = 0;
	list_add(&self->found.texts, text_copy(text));
	list_add(&self->text_directories, path_parent(path));
	free(text);
}

/* NULL if it is neither a program nor a script. */
static struct project_file *file_at(struct search *self, const char *real, enum use use)
{
	struct project_file file = { .path = path_below(real, self->workdir) };
	char head[HEAD_BYTES];
	struct script script;
	struct error ignored;

	list_each (known, &self->found.files)
		if (equal(known->path, file.path))
			return known;
	if (self->found.files.count == FILES_MAX ||
	    file_peek(AT_FDCWD, real, head, sizeof head) < 0 ||
	    script_read(real, &script, &ignored) < 0)
		return NULL;
	file.is_binary = after(head, ELFMAG);
	file.is_from_windows = script.from_windows;
	if (!file.is_binary &&
	    (!script.interpreter || (script.is_guessed && use != USE_SHELL &&
				     use != USE_INTERPRETER && !text_matches(real, "*.sh *.bash"))))
		return NULL;
	if (!file.is_binary)
		add_text(self, real);
	list_add(&self->found.files, file);
	return &self->found.files.items[self->found.files.count - 1];
}

static void note_path(struct search *self, const char *path, enum use use)
{
	struct stat status;
	const char *real = look_up(self, path, &status);

	if (real && use == USE_MEND) {
		list_add(&self->mended, path_below(real, self->workdir));
		return;
	}
	if (real && use == USE_DIRECTORY && S_ISDIR(status.st_mode) &&
	    self->directories.count < DIRECTORIES_MAX && !words_contain(&self->directories, real))
		list_add(&self->directories, real);

	struct project_file *file = real && use != USE_DIRECTORY && S_ISREG(status.st_mode)
					    ? file_at(self, real, use)
					    : NULL;

	if (!file)
		return;
	file->is_executed |= use == USE_CALL;
	file->is_shell_text |= use == USE_SHELL;
}

static void note_pattern(struct search *self, const char *path, enum use use)
{
	scoped(globfree) glob_t matches = { 0 };

	/* Other patterns name data, in directories that may hold millions of files. */
	if (!strchr(path, '*'))
		note_path(self, path, use);
	else if (ends_with(path, "*.sh") && self->lookups++ < LOOKUPS_MAX &&
		 glob(path, 0, NULL, &matches) == 0)
		for (size_t i = 0; i < matches.gl_pathc; i++)
			note_path(self, text_copy(matches.gl_pathv[i]), use);
}

/* In $DIR/prep.sh or "$(dirname "$0")"/prep.sh, the variable may stand for any directory that we
 * know. */
static void note_word(struct search *self, const char *word, bool follows_value, const char *here,
		      enum use use)
{
	const char *variable = strrchr(word, '$');
	const char *rest = variable ? strchr(variable, '/') : word;
	bool is_relative = variable || follows_value || *word != '/';
	struct words starts = words_of(self->workdir);

	if (!rest || use == USE_DATA || text_matches(word, data_names))
		return;
	if (!is_relative) {
		const char *below = path_below(path_normal("/", word), self->plan->directory);

		if (below)
			note_pattern(self, path_join(self->workdir, below), use);
		return;
	}
	if (use == USE_CALL && !strchr(word, '/')) {
		starts = self->searched;
	} else {
		words_add(&starts, equal(here, self->workdir) ? NULL : here);
		words_append(&starts, &self->directories);
	}
	list_each (start, &starts)
		note_pattern(self, format("%s/%s", *start, rest), use);
}

static void note_search_path(struct search *self, const char *line, const char *here)
{
	struct words entries = text_split(line, ':');
	size_t known = self->directories.count;

	list_each (entry, &entries) {
		const char *value = strrchr(*entry, ')')  ? strrchr(*entry, ')') + 1
				    : strchr(*entry, '=') ? strchr(*entry, '=') + 1
							  : *entry;

		note_word(self, text_before(text_replace(value, "\"", ""), " ;"),
			  strchr(*entry, ')'), here, USE_DIRECTORY);
	}
	words_add_some(&self->searched, self->directories.items + known,
		       self->directories.count - known);
}

/* How the words after this one are used. An interpreter runs only the first that is no option. */
static enum use use_after(const char *word, enum use use)
{
	const char *name = path_name(word);

	if (use == USE_DATA || use == USE_MEND)
		return use;
	if (*word == '-')
		return use == USE_INTERPRETER && equal(word, "-pi") ? USE_MEND
		       : equal(word, "-c")			    ? USE_CALL
								    : use;
	return text_matches(word, "cd pushd") ? USE_DIRECTORY
	       : equal(word, ".") || (!equal(name, ".") && text_matches(name, shells)) ? USE_SHELL
	       : text_matches(name, interpreters) ? USE_INTERPRETER
	       : text_matches(name, menders)	  ? USE_MEND
	       : text_matches(word, readers)	  ? USE_DATA
						  : USE_CALL;
}

/* Shell and Python alike: the words between quotes, brackets and commas are all that matters. */
static void read_line(struct search *self, const char *line, const char *here)
{
	enum use use = USE_CALL;
	bool is_target = false, is_first = true;

	if (text_matches(line, "PATH=* export?PATH=*"))
		note_search_path(self, line, here);
	for (const char *next = line; *next && *next != '#';) {
		size_t length = strcspn(next, " \t\"'`()[],;|&<>=\\");
		const char *word = text_span(next, length);
		bool follows_value = next > line && *next == '/' && strchr("\")`", next[-1]);

		/* A bare name is looked for only where it is a command, or a script's name. */
		if (length && !is_target && (use != USE_CALL || is_first || strchr(word, '/')))
			note_word(self, word, follows_value, here, use);
		if (equal(word, "make"))
			note_word(self, "Makefile", false, here, USE_INTERPRETER);
		if (length) {
			/* In bash "$(dirname "$0")/x.sh", the script is yet to come. */
			use = (*word == '$' && !strchr(word, '/') && use != USE_CALL) ||
					      equal(word, "dirname")
				      ? use
				      : use_after(word, use);
			is_first = text_matches(word, "exec time then do else if nohup srun");
			is_target = false;
		}
		next += length;
		if (*next && (strchr(";|&`", *next) || (after(next, "(") && ends_with(word, "$") &&
							!after(next, "(dirname")))) {
			use = USE_CALL;
			is_first = true;
		}
		is_target |= *next == '<' || *next == '>';
		next += *next != 0;
	}
}

struct job_scripts job_scripts_find(const struct plan *plan, const char *workdir,
				    const struct words *command)
{
	struct search self = { .plan = plan, .workdir = workdir };
	const char *first = view_on_host(plan, path_normal(plan->directory, command->items[0]));
	enum use use = USE_CALL;
	struct stat status;
	struct script script;
	struct error ignored;

	/* berth itself starts a script that is the command, and leaves the file as it is. */
	if (first && stat(first, &status) == 0 && S_ISREG(status.st_mode) &&
	    script_read(first, &script, &ignored) == 0) {
		if (script.interpreter)
			add_text(&self, first);
		else
			note_path(&self, first, USE_CALL);
	}
	list_each (word, command) {
		if (word > command->items && strpbrk(*word, " \n;") && equal(word[-1], "-c")) {
			list_add(&self.found.texts, *word);
			list_add(&self.text_directories, workdir);
		} else if (word > command->items && self.lookups < LOOKUPS_MAX / 20) {
			note_word(&self, *word, false, workdir, use);
		}
		use = use_after(*word, use);
	}
	for (size_t i = 0; i < self.found.texts.count; i++) {
		struct words lines = text_split(self.found.texts.items[i], '\n');

		list_each (line, &lines)
			read_line(&self, text_trimmed(*line), self.text_directories.items[i]);
	}
	list_each (file, &self.found.files)
		file->is_mended_by_job = words_contain(&self.mended, file->path);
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
