#include "launcher/submit/directives.h"

#include "runtime/base/text.h"
#include "runtime/base/user_text.h"

#define HEAD_BYTES MIB

/* Returns whether the text has a command. */
static bool find_directives(const char *script, struct words *lines)
{
	struct words all = text_split(script, '\n');

	list_each (line, &all) {
		const char *text = text_trimmed(*line);

		if (*text && *text != '#')
			return true;
		if (text_matches(*line, "#SBATCH[[:blank:]]* #PBS[[:blank:]]*"))
			list_add(lines, text);
	}
	return false;
}

struct words directives_of(const char *text)
{
	struct words lines = { 0 };

	find_directives(text + user_text_bom_length(text, strlen(text)), &lines);
	return lines;
}

int directives_read(const char *path, struct words *lines, struct error *err)
{
	struct text_head head;

	*lines = (struct words){ 0 };
	if (user_text_read_head(path, HEAD_BYTES, &head) < 0 || find_directives(head.text, lines))
		return 0;
	return head.is_cut ? fail(err,
				  "%s has over 1 MiB of comments before its first command; shorten "
				  "them",
				  path)
			   : 0;
}

bool directives_have(const struct words *lines, const char *patterns)
{
	list_each (line, lines)
		if (text_matches(*line, patterns))
			return true;
	return false;
}

/* Returns the value of an option. text starts just after the option's name. */
static const char *value_at(const char *text)
{
	text += strspn(text, "= \t");
	if (*text == '"' || *text == '\'')
		return text_span(text + 1, strcspn(text + 1, text_span(text, 1)));
	return text_before(text, " \t#");
}

struct spelling {
	const char *kind, *option;
};

/* spellings ends with an empty row. */
static const char *last_value(const struct words *lines, const struct spelling *spellings)
{
	const char *value = NULL;

	list_each (line, lines) {
		const char *text = text_replace(*line, "\t", " "), *comment = strstr(text, " #");

		for (const struct spelling *spelling = spellings; spelling->kind; spelling++) {
			const char *found =
				after(text, spelling->kind) ? strstr(text, spelling->option) : NULL;

			if (found && (!comment || found < comment))
				value = value_at(found + strlen(spelling->option));
		}
	}
	return value;
}

const char *directives_directory(const struct words *lines)
{
	static const struct spelling spellings[] = {
		{ "#SBATCH", " --chdir" }, { "#SBATCH", " -D" }, { "#PBS", " -d " }, { 0 }
	};

	return last_value(lines, spellings);
}

const char *directives_export(const struct words *lines)
{
	static const struct spelling spellings[] = { { "#SBATCH", " --export=" },
						     { "#SBATCH", " --export " },
						     { 0 } };

	return last_value(lines, spellings);
}

bool directives_ask_pbs_for(const struct words *lines, const char *resource)
{
	return directives_have(lines, format("#PBS*[[:blank:],l]%s=*", resource));
}

const char *directives_gres(const struct words *lines)
{
	static const struct spelling spellings[] = { { "#SBATCH", " --gres=" },
						     { "#SBATCH", " --gres " },
						     { 0 } };

	return last_value(lines, spellings);
}

struct log_files directives_slurm_logs(const struct words *lines)
{
	static const struct spelling output[] = { { "#SBATCH", " --output" },
						  { "#SBATCH", " -o" },
						  { 0 } };
	static const struct spelling errors[] = { { "#SBATCH", " --error" },
						  { "#SBATCH", " -e" },
						  { 0 } };

	return (struct log_files){ last_value(lines, output), last_value(lines, errors) };
}

struct log_files directives_pbs_logs(const struct words *lines)
{
	static const struct spelling output[] = { { "#PBS", " -o " }, { 0 } };
	static const struct spelling errors[] = { { "#PBS", " -e " }, { 0 } };

	return (struct log_files){ last_value(lines, output), last_value(lines, errors) };
}

const char *directives_name(const struct words *lines)
{
	static const struct spelling spellings[] = {
		{ "#SBATCH", " --job-name" }, { "#SBATCH", " -J" }, { "#PBS", " -N " }, { 0 }
	};

	return last_value(lines, spellings);
}

const char *directives_array(const struct words *lines)
{
	static const struct spelling spellings[] = { { "#SBATCH", " --array" },
						     { "#SBATCH", " -a" },
						     { "#PBS", " -J " },
						     { "#PBS", " -t " },
						     { 0 } };

	return last_value(lines, spellings);
}
