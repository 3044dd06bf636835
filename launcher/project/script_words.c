#include "launcher/project/script_words.h"

#include "runtime/base/path.h"
#include "runtime/base/text.h"

#define SEPARATORS " \t\"'`(),;|&<>=\\"

static const char shells[] = "sh bash dash zsh ksh csh tcsh source";
static const char interpreters[] =
	"python python[23]* Rscript perl ruby julia node torchrun sys.executable";
static const char readers[] =
	"chmod cat cp mv rm ln ls echo printf print test grep sed awk head tail wc diff git rsync "
	"scp tar zip file stat touch install md5sum sha256sum dos2unix open sbatch qsub less more "
	"vi vim nano emacs shellcheck flake8 pylint black ruff pytest";
static const char before_command[] = "exec time then do else if nohup srun";

struct parser {
	struct script_words found;
	enum use use; /* of the next word */
	const char *previous;
	const char *package; /* in from PACKAGE import NAME */
	bool is_import, runs_make;
};

/* An interpreter runs only the first of its words that is no option. */
static enum use use_after(const char *word, enum use use)
{
	const char *name = path_name(word);

	if (use == USE_DATA)
		return use;
	if (*word == '-')
		return equal(word, "-c") ? USE_COMMAND : equal(word, "-C") ? USE_DIRECTORY : use;
	/* In bash "$(dirname "$0")/x.sh", the script is yet to come. */
	if (equal(word, "dirname") || (*word == '$' && !strchr(word, '/')))
		return use == USE_COMMAND ? USE_ARGUMENT : use;
	return text_matches(word, "cd pushd")			? USE_DIRECTORY
	       : equal(word, ".") || text_matches(name, shells) ? USE_SHELL
	       : text_matches(name, interpreters)		? USE_INTERPRETER
	       : text_matches(word, readers)			? USE_DATA
	       : text_matches(word, before_command)		? USE_COMMAND
								: USE_ARGUMENT;
}

static void take_module(struct parser *self, const char *name)
{
	const char *path = text_replace(name + strspn(name, "."), ".", "/");

	list_add(&self->found, { format("%s.py", path), USE_INTERPRETER, false });
	if (equal(self->previous, "from"))
		self->package = path;
	else if (self->package && *self->package)
		list_add(&self->found,
			 { format("%s/%s.py", self->package, path), USE_INTERPRETER, false });
}

static void take_word(struct parser *self, const char *word, bool follows_value)
{
	const char *fallback = strstr(word, ":-");

	if (self->previous && (self->is_import || equal(self->previous, "-m")) &&
	    !strchr(word, '/')) {
		if (!text_matches(word, "import as") && !equal(self->previous, "as"))
			take_module(self, word);
	} else if (self->use != USE_DATA) {
		list_add(&self->found, { fallback ? text_before(fallback + 2, "}") : word,
					 self->use, follows_value });
	}
	self->is_import |= !self->previous && text_matches(word, "import from");
	self->runs_make |= text_matches(word, "make MAKE");
	self->use = use_after(word, self->use);
	self->previous = word;
}

/* The Makefile is noted last, because a -C in the command says where it is. */
static void end_command(struct parser *self)
{
	if (self->runs_make)
		list_add(&self->found, { "Makefile", USE_INTERPRETER, false });
	*self = (struct parser){ self->found, .use = USE_COMMAND };
}

static void read_search_path(struct parser *self, const char *line)
{
	struct words entries = text_split(text_replace(strchr(line, '=') + 1, "\"", ""), ':');

	list_each (entry, &entries) {
		const char *bracket = strrchr(*entry, ')');

		list_add(&self->found, { text_before(bracket ? bracket + 1 : *entry, " ;"),
					 USE_SEARCH_PATH, bracket });
	}
}

/* A square bracket belongs to a pattern such as steps/[0-9]*.sh, and otherwise to a list. */
static size_t word_length(const char *text)
{
	size_t plain = strcspn(text, SEPARATORS "[]");

	if (text[plain] != '[' || !plain || text[plain - 1] != '/')
		return plain;
	return strcspn(text, SEPARATORS);
}

/* Handles a quoted name with blanks, as in "./my tool.sh". */
static void read_quoted(struct parser *self, const char *quote)
{
	const char *text = text_span(quote + 1, strcspn(quote + 1, text_span(quote, 1)));

	if (after(text, "./") && strchr(text, ' ') && self->use != USE_DATA)
		list_add(&self->found, { text, self->use, false });
}

static void read_line(struct parser *self, const char *line)
{
	bool is_redirected = false;

	if (text_matches(line, "PATH=* export?PATH=*"))
		read_search_path(self, line);
	for (const char *next = line; *next && *next != '#'; next += *next != 0) {
		size_t length = word_length(next);

		if (length && !is_redirected)
			take_word(self, text_span(next, length),
				  next > line && *next == '/' && strchr("\")`", next[-1]));
		is_redirected &= !length;
		next += length;
		if ((*next == '"' || *next == '\'') && after(next + 1, "./"))
			read_quoted(self, next);
		if (*next && (strchr(";|&`", *next) ||
			      (length && after(next - 1, "$(") && !after(next, "(dirname"))))
			end_command(self);
		is_redirected |= *next == '<' || *next == '>';
	}
	end_command(self);
}

struct script_words script_words_of_text(const char *text)
{
	struct words lines = text_split(text, '\n');
	struct parser self = { .use = USE_COMMAND };

	list_each (line, &lines)
		read_line(&self, text_trimmed(*line));
	return self.found;
}

struct script_words script_words_of_arguments(const struct words *command)
{
	struct parser self = { .use = USE_COMMAND };

	list_each (word, command) {
		if (word > command->items && equal(word[-1], "-c")) {
			struct script_words inner = script_words_of_text(*word);

			list_each (found, &inner)
				list_add(&self.found, *found);
			continue;
		}

		size_t known = self.found.count;
		enum use use = self.use;

		take_word(&self, *word, false);
		/* The caller looks at the command itself, and a program cannot run a bare name. */
		if (word == command->items || (use == USE_ARGUMENT && !strchr(*word, '/')))
			self.found.count = known;
	}
	end_command(&self);
	return self.found;
}
