#include "launcher/recipes/pip_lists.h"

#include "launcher/recipes/dockerfile_words.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

enum { LISTS_MAX = 100 };

#define ARCHIVES "*.whl *.zip *.tar *.tgz *.tbz *.txz *.tar.gz *.tar.bz2 *.tar.xz"

enum option_kind { OPTION_LIST, OPTION_LINKS, OPTION_INDEX, OPTION_EDITABLE };

static const struct path_option {
	const char *name;
	enum option_kind kind;
} path_options[] = {
	{ "--requirement", OPTION_LIST },
	{ "-r", OPTION_LIST },
	{ "--constraint", OPTION_LIST },
	{ "-c", OPTION_LIST },
	{ "--find-links", OPTION_LINKS },
	{ "-f", OPTION_LINKS },
	{ "--index-url", OPTION_INDEX },
	{ "-i", OPTION_INDEX },
	{ "--extra-index-url", OPTION_INDEX },
	{ "--editable", OPTION_EDITABLE },
	{ "-e", OPTION_EDITABLE },
};

struct scanner {
	struct pip_lists *lists;
	size_t index;	       /* of the list in hand */
	const char *directory; /* of that list, in the context */
	struct words texts;    /* of each list; those after index are still to be scanned */
	size_t includers[LISTS_MAX];
};

/* Returns the path that a word names, or NULL for a URL or a word with one of pip's variables. */
static const char *local_path(const char *word)
{
	if (strstr(word, "${"))
		return NULL;
	if (after(word, "file:///"))
		return text_replace(text_before(after(word, "file://"), "#"), "%20", " ");
	if (strstr(word, "://") || text_matches(word, "git+* hg+* svn+* bzr+*"))
		return NULL;
	return after(word, "file:") ? text_before(after(word, "file:"), "#") : word;
}

static int add_list(struct scanner *self, const char *path, const char *text, struct error *err)
{
	struct pip_lists *lists = self->lists;
	size_t index = lists->paths.count;

	if (index == LISTS_MAX)
		return fail(err, "there are more than %d lists; join some of them", LISTS_MAX);
	self->includers[index] = self->index;
	list_add(&lists->paths, path);
	list_add(&self->texts, text);
	list_add(&lists->copies,
		 { format("%zu-%.200s", index + 1, path_name(path)), .mode = 0644 });
	return 0;
}

static bool is_being_included(const struct scanner *self, const char *path)
{
	for (size_t i = self->index;; i = self->includers[i]) {
		if (equal(self->lists->paths.items[i], path))
			return true;
		if (!i)
			return false;
	}
}

static int include_list(struct scanner *self, const char *written, const char **in_step,
			struct error *err)
{
	struct pip_lists *lists = self->lists;
	const char *path, *text;

	if (*written == '/' && !package_files_have(&lists->files, "", written))
		return package_files_add(&lists->files, "", written, in_step, err);
	if (package_files_locate(&lists->files, self->directory, written, &path, err) < 0)
		return -1;
	if (is_being_included(self, path))
		return fail(err, "%s includes itself; remove this line", path);
	if (package_files_read(&lists->files, path, &text, err) < 0 ||
	    add_list(self, path, text, err) < 0)
		return -1;
	*in_step = path_join(STEP_FILES, lists->copies.items[lists->copies.count - 1].name);
	return 0;
}

/* Returns the path in a requirement such as "./a.whl[extra] ; marker --hash=...", or NULL. */
static const char *path_in_requirement(const char *line)
{
	const char *options = strstr(line, " --"), *at = strchr(line, '@');
	const char *word = text_trimmed(
		text_before(options ? text_span(line, (size_t)(options - line)) : line, ";"));

	if (at && after(at + 1 + strspn(at + 1, BLANKS), "file:") && strstr(word, "file:"))
		word = strstr(word, "file:");
	if (ends_with(word, "]") && strchr(word, '['))
		word = text_span(word, (size_t)(strrchr(word, '[') - word));
	return text_matches(word, ".* */* file:* " ARCHIVES) ? local_path(word) : NULL;
}

/* pip takes such a path from its working directory, whichever list names it. */
static int scan_requirement(struct scanner *self, const char *line, struct error *err)
{
	struct package_files *files = &self->lists->files;
	const char *path = path_in_requirement(line), *in_step;

	/* With a marker, the file may be meant for another platform. */
	if (!path || (strchr(line, ';') && !package_files_have(files, "", path)))
		return 0;
	return package_files_add(files, "", path, &in_step, err);
}

/* An editable installation would point to files that are gone after the step. */
static int scan_editable(struct scanner *self, const char *path, const char **line,
			 struct error *err)
{
	*line = text_matches(path, ". .[/[]* /*") ? path : format("./%s", path);
	if (self->lists->files.context >= 0)
		say("-e %s is installed as a copy; build again after you change it", path);
	return scan_requirement(self, *line, err);
}

static int locate_value(struct scanner *self, enum option_kind kind, const char *path,
			const char **value, struct error *err)
{
	struct package_files *files = &self->lists->files;

	if (kind == OPTION_LIST)
		return include_list(self, path, value, err);

	bool is_beside = kind == OPTION_LINKS && package_files_have(files, self->directory, path);

	return package_files_add(files, is_beside ? self->directory : "", path, value, err);
}

/* Gives the option's value if the same word holds it, as in -rFILE or --requirement=FILE. */
static const struct path_option *find_option(const char *word, const char **value)
{
	array_each (option, path_options) {
		const char *rest = after(word, option->name);
		bool is_long = option->name[1] == '-';

		if (!rest || (is_long && *rest && *rest != '='))
			continue;
		*value = *rest ? rest + is_long : NULL;
		return option;
	}
	return NULL;
}

static int scan_options(struct scanner *self, const char **line, struct error *err)
{
	struct words rewritten = { 0 };

	for (const char *rest = *line; *rest;) {
		const char *word = word_take_quoted(&rest), *value;
		const struct path_option *option = find_option(word_unquoted(word), &value);

		if (!option) {
			list_add(&rewritten, word);
			continue;
		}
		value = value ? value : word_unquoted(word_take_quoted(&rest));
		if (!*value)
			return fail(err, "%s has no value; add one", option->name);

		const char *path = local_path(value);

		if (path && option->kind == OPTION_EDITABLE)
			return scan_editable(self, path, line, err);
		if (path && locate_value(self, option->kind, path, &value, err) < 0)
			return -1;
		words_add(&rewritten, option->name, text_shell_word(value));
	}
	*line = text_join(&rewritten, " ");
	return 0;
}

static const char *without_comment(const char *line)
{
	for (const char *sign = line; (sign = strchr(sign, '#')); sign++)
		if (sign == line || strchr(BLANKS, sign[-1]))
			return text_trimmed(text_span(line, (size_t)(sign - line)));
	return text_trimmed(line);
}

/* Joins the lines that continue the one at first to it, and leaves them empty. */
static void join_continued(const char **first)
{
	struct words pieces = { 0 };

	for (const char **line = first; *line; line++) {
		bool continues = ends_with(*line, "\\") && (*line)[strspn(*line, BLANKS)] != '#';

		list_add(&pieces, text_span(*line, strlen(*line) - continues));
		*line = "";
		if (!continues)
			break;
	}
	*first = text_join(&pieces, "");
}

static int scan_list(struct scanner *self, struct error *err)
{
	struct pip_lists *lists = self->lists;
	const char *path = lists->paths.items[self->index];
	struct words lines = text_split(self->texts.items[self->index], '\n');

	self->directory = path_parent(path);
	list_each (line, &lines) {
		if (ends_with(*line, "\\"))
			join_continued(line);
		*line = **line ? without_comment(*line) : "";
		if (**line && (**line == '-' ? scan_options(self, line, err)
					     : scan_requirement(self, *line, err)) < 0)
			return fail_within(err, "%s, line %td",
					   package_files_name(&lists->files, path),
					   line - lines.items + 1);
	}
	while (lines.count && !*lines.items[lines.count - 1])
		lines.count--;
	lists->copies.items[self->index].text = format("%s\n", text_join(&lines, "\n"));
	return 0;
}

int pip_lists_read(struct pip_lists *lists, const char *path, const char *text, struct error *err)
{
	struct scanner self = { .lists = lists };

	if (add_list(&self, path, text, err) < 0)
		return -1;
	for (; self.index < lists->paths.count; self.index++)
		if (scan_list(&self, err) < 0)
			return -1;
	return 0;
}
