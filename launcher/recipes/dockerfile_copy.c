#include "launcher/recipes/dockerfile_copy.h"

#include <strings.h>

#include "images/index/digest_hex.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

static bool is_url(const char *source)
{
	return after(source, "http://") || after(source, "https://");
}

static bool is_git_repository(const char *source)
{
	return text_matches(source, "git@*:* git://* ssh://*") ||
	       (is_url(source) && ends_with(text_before(source, "#?"), ".git"));
}

static int add_source(struct build_step *step, const char *source, struct error *err)
{
	if (is_git_repository(source))
		return fail(err, "%s of a git repository is not supported; use RUN git clone %s",
			    step->is_add ? "ADD" : "COPY", text_without_url_secrets(source));
	if (is_url(source) && !step->is_add)
		return fail(err, "COPY cannot fetch %s; use ADD", text_without_url_secrets(source));
	list_add(&step->sources, *source ? source : ".");
	return 0;
}

static int add_heredoc(const struct stage_state *stage, const struct heredoc *heredoc,
		       struct build_step *step, struct error *err)
{
	struct inline_file file = { .text = heredoc_text(heredoc), .mode = 0644 };

	if (heredoc_file_name(heredoc, &file.name, err) < 0 ||
	    (!heredoc->is_quoted && expand_heredoc(&stage->scope, file.text, &file.text, err) < 0))
		return -1;
	if (step->mode)
		parse_octal_mode(step->mode, &file.mode);
	list_add(&step->files, file);
	return 0;
}

static int set_destination(const struct stage_state *stage, const char *written,
			   struct build_step *step, struct error *err)
{
	const char *last = path_name(written);

	if (stage_path(stage, written, &step->destination, err) < 0)
		return -1;
	if ((!*last || equal(last, ".") || equal(last, "..")) && !equal(step->destination, "/"))
		step->destination = format("%s/", step->destination);
	return 0;
}

static int read_switch(const struct instruction *instruction, const char *name, bool *is_on,
		       struct error *err)
{
	const char *value = words_value(&instruction->flags, name);

	*is_on = value && strcasecmp(value, "true") == 0;
	if (value && !*is_on && strcasecmp(value, "false") != 0)
		return fail(err, "--%s=%s is neither true nor false; write --%s", name, value,
			    name);
	return 0;
}

static int read_flags(const struct stage_state *stage, const struct instruction *instruction,
		      struct build_step *step, struct error *err)
{
	const char *from;
	bool is_linked;
	mode_t mode;

	if (stage_expand_flag(stage, instruction, "chown", &step->owner, err) < 0 ||
	    stage_expand_flag(stage, instruction, "chmod", &step->mode, err) < 0 ||
	    stage_expand_flag(stage, instruction, "checksum", &step->checksum, err) < 0 ||
	    stage_expand_flag(stage, instruction, "from", &from, err) < 0 ||
	    read_switch(instruction, "link", &is_linked, err) < 0 ||
	    read_switch(instruction, "parents", &step->keeps_parents, err) < 0)
		return -1;
	step->exclusions = words_values(&instruction->flags, "exclude");
	if (step->mode && scope_leaves_open(&stage->scope, step->mode))
		step->mode = NULL;
	if (step->mode && !parse_octal_mode(step->mode, &mode))
		return fail(err, "--chmod=%s is not supported; give an octal mode, such as 755",
			    step->mode);
	if (!from && words_value(&instruction->flags, "from"))
		return fail(err, "--from is empty; name a stage or an image");
	return from ? stage->finder->find(stage->finder, from, &step->from_stage, err) : 0;
}

static int check_checksum(const struct scope *scope, const struct build_step *step,
			  struct error *err)
{
	if (step->sources.count != 1 ||
	    !(is_url(step->sources.items[0]) || scope_leaves_open(scope, step->sources.items[0])))
		return fail(err, "--checksum is for one URL; give each URL an ADD of its own");
	if (!scope_leaves_open(scope, step->checksum) && !digest_hex(step->checksum))
		return fail(err, "--checksum=%s is not supported; give sha256: and 64 hex digits",
			    step->checksum);
	return 0;
}

int copy_instruction_apply(const struct stage_state *stage, const struct instruction *instruction,
			   struct build_step *step, struct error *err)
{
	struct words operands;

	step->kind = STEP_COPY;
	step->is_add = instruction->keyword == KEYWORD_ADD;
	if (stage_expand_operands(stage, instruction, &operands, err) < 0)
		return instruction->is_json || !strchr(instruction->text, '"')
			       ? -1
			       : fail_advice(err, "write names with blanks as a JSON array");
	if (read_flags(stage, instruction, step, err) < 0 ||
	    set_destination(stage, operands.items[--operands.count], step, err) < 0)
		return -1;
	list_each (source, &operands)
		if (add_source(step, *source, err) < 0)
			return -1;
	list_each (heredoc, &instruction->heredocs)
		if (add_heredoc(stage, heredoc, step, err) < 0)
			return -1;
	return step->checksum ? check_checksum(&stage->scope, step, err) : 0;
}
