#include "launcher/recipes/dockerfile_lines.h"

#include <limits.h>
#include <strings.h>

#include "launcher/recipes/dockerfile_words.h"
#include "runtime/base/text.h"

struct span {
	const char *start;
	size_t length;
};

static struct span take_line(struct line_reader *reader)
{
	struct span line = { reader->rest, strcspn(reader->rest, "\n") };

	reader->rest += line.length + (line.start[line.length] == '\n');
	reader->number++;
	while (line.length && line.start[line.length - 1] == '\r')
		line.length--;
	return line;
}

/* Returns the value if the line is "# NAME = VALUE", and otherwise NULL. */
static const char *directive_value(const char *line, const char *name)
{
	line += strspn(line, BLANKS);
	if (*line++ != '#')
		return NULL;
	line += strspn(line, BLANKS);
	if (strncasecmp(line, name, strlen(name)) != 0)
		return NULL;
	line += strlen(name);
	line += strspn(line, BLANKS);
	return *line == '=' ? text_trimmed(text_before(line + 1, "\n")) : NULL;
}

int lines_read_directives(struct line_reader *reader, struct error *err)
{
	for (;;) {
		const char *escape = directive_value(reader->rest, "escape");

		if (directive_value(reader->rest, "syntax"))
			reader->has_syntax_directive = true;
		else if (!escape && !directive_value(reader->rest, "check"))
			return 0;
		take_line(reader);
		if (escape && *escape && !equal(escape, "\\"))
			return fail(err, "# escape= is not supported; remove it, and continue "
					 "lines with a backslash");
	}
}

static bool is_blank_or_comment(struct span line)
{
	size_t indent = strspn(line.start, BLANKS);

	return indent >= line.length || line.start[indent] == '#';
}

/* Removes a final backslash and the blanks after it. Two backslashes do not continue a line. */
static bool cut_continuation(struct span *line)
{
	size_t end = line->length;

	while (end && strchr(" \t", line->start[end - 1]))
		end--;
	if (!end || line->start[end - 1] != '\\' || (end > 1 && line->start[end - 2] == '\\'))
		return false;
	line->length = end - 1;
	return true;
}

const char *lines_next(struct line_reader *reader, unsigned *first_number)
{
	struct words pieces = { 0 };

	for (bool continues = true; continues && *reader->rest;) {
		struct span line = take_line(reader);

		if (is_blank_or_comment(line))
			continue;
		continues = cut_continuation(&line);
		if (!pieces.count && is_blank_or_comment(line))
			continue;
		if (!pieces.count)
			*first_number = reader->number;
		list_add(&pieces, text_span(line.start, line.length));
	}

	const char *joined = text_join(&pieces, "");

	return pieces.count ? text_trimmed(joined + strspn(joined, BLANKS)) : NULL;
}

/* Returns how many words open a heredoc: one for <<EOF, two for << EOF, or else none. */
static size_t read_opening(const char *const *word, struct heredoc *heredoc)
{
	const char *name = after(*word + strspn(*word, DIGITS), "<<");

	if (!name)
		return 0;
	heredoc->strips_tabs = *name == '-';
	name += heredoc->strips_tabs;

	size_t count = *name ? 1 : 2;

	name = *name ? name : word[1];
	if (!name || strchr(name, '<'))
		return 0;
	heredoc->is_quoted = strpbrk(name, "'\"") != NULL;
	heredoc->name = word_unquoted(name);
	return *heredoc->name ? count : 0;
}

static int read_body(struct line_reader *reader, struct heredoc *heredoc, struct error *err)
{
	const char *body = reader->rest;
	size_t length = strlen(heredoc->name);

	while (*reader->rest) {
		struct span line = take_line(reader);
		size_t tabs = heredoc->strips_tabs ? strspn(line.start, "\t") : 0;

		if (line.length == tabs + length && after(line.start + tabs, heredoc->name)) {
			heredoc->body = text_span(body, (size_t)(line.start - body));
			return 0;
		}
	}
	return fail(err, "the heredoc has no end; add a line that holds only %s", heredoc->name);
}

int lines_read_heredocs(struct line_reader *reader, const struct words *words,
			struct heredocs *heredocs, struct words *others, struct error *err)
{
	bool is_arithmetic = false;

	for (size_t i = 0; i < words->count;) {
		const char *word = words->items[i];
		struct heredoc heredoc = { 0 };
		/* In $((1 << 2)), the signs are a shift. */
		size_t count = is_arithmetic ? 0 : read_opening(words->items + i, &heredoc);

		is_arithmetic = (is_arithmetic || strstr(word, "$((")) && !strstr(word, "))");
		if (count && read_body(reader, &heredoc, err) < 0)
			return -1;
		if (count)
			list_add(heredocs, heredoc);
		else
			list_add(others, word);
		i += count ? count : 1;
	}
	return 0;
}

const char *heredoc_text(const struct heredoc *heredoc)
{
	if (!heredoc->strips_tabs)
		return heredoc->body;

	struct words lines = text_split(heredoc->body, '\n');

	list_each (line, &lines)
		*line += strspn(*line, "\t");
	return text_join(&lines, "\n");
}

int heredoc_file_name(const struct heredoc *heredoc, const char **name, struct error *err)
{
	*name = heredoc->name;
	if (text_matches(*name, ". .. */*") || strlen(*name) > NAME_MAX)
		return fail(err, "the heredoc %.80s becomes a file of that name; call it EOF",
			    *name);
	return 0;
}
