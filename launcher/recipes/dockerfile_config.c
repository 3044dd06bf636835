#include "launcher/recipes/dockerfile_config.h"

#include <stdlib.h>

#include "launcher/recipes/dockerfile_healthcheck.h"
#include "launcher/recipes/dockerfile_words.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

#define SIGNAL_NAMES                                                                               \
	"ABRT ALRM BUS CHLD CLD CONT FPE HUP ILL INT IO IOT KILL PIPE POLL PROF PWR QUIT SEGV "    \
	"STKFLT STOP SYS TERM TRAP TSTP TTIN TTOU URG USR1 USR2 VTALRM WINCH XCPU XFSZ RTMIN "     \
	"RTMAX RTMIN+[1-9] RTMIN+1[0-5] RTMAX-[1-9] RTMAX-1[0-4] [1-9] [1-5][0-9] 6[0-4]"

enum { PORT_MAX = 65535 };

/* The operands are expanded if the instruction's row in the table asks for it. */
typedef int config_handler(struct stage_state *stage, const struct instruction *instruction,
			   struct error *err);

static void set_text(struct stage_state *stage, const char *key, const char *text)
{
	if (*text)
		json_object_set_new(stage->built.config, key, json_from_text(text));
	else
		json_object_del(stage->built.config, key);
}

static void set_words(struct stage_state *stage, const char *key, const struct words *words)
{
	if (words->count)
		json_object_set_new(stage->built.config, key, json_from_words(words));
	else
		json_object_del(stage->built.config, key);
}

/* A base may lack the member, or have null there. */
static json_t *object_member(struct stage_state *stage, const char *key)
{
	if (!json_is_object(json_object_get(stage->built.config, key)))
		json_object_set_new(stage->built.config, key, json_object());
	return json_object_get(stage->built.config, key);
}

static int apply_arg(struct stage_state *stage, const struct instruction *instruction,
		     struct error *err)
{
	list_each (operand, &instruction->operands) {
		const char *name = text_before(*operand, "="), *sign = strchr(*operand, '=');
		const char *value = variable_get(stage->given, name);

		if (!*name)
			return fail(err, "ARG %s has no name; write ARG NAME=DEFAULT", *operand);
		if (!value && sign && expand_word(&stage->scope, sign + 1, &value, err) < 0)
			return -1;
		value = value ? value : variable_get(stage->globals, name);
		if (value && (scope_count(&stage->scope, strlen(value), err) < 0 ||
			      variable_put(&stage->scope.variables, name, value, err) < 0))
			return -1;
	}
	return 0;
}

static int apply_env(struct stage_state *stage, const struct instruction *instruction,
		     struct error *err)
{
	for (size_t i = 0; i < instruction->operands.count; i += 2) {
		const char *name = instruction->operands.items[i],
			   *value = instruction->operands.items[i + 1];

		if (!*name || strchr(name, '='))
			return fail(err, "'%s' cannot be the name of a variable; correct it", name);
		if (variable_put(&stage->environment, name, value, err) < 0 ||
		    variable_put(&stage->scope.variables, name, value, err) < 0)
			return -1;
	}
	return 0;
}

static int apply_label(struct stage_state *stage, const struct instruction *instruction,
		       struct error *err)
{
	for (size_t i = 0; i < instruction->operands.count; i += 2) {
		const char *name = instruction->operands.items[i];

		if (!*name || !json_can_hold(name))
			return fail(err, "'%s' cannot be the name of a label; correct it", name);
		json_object_set_new(object_member(stage, "Labels"), name,
				    json_from_text(instruction->operands.items[i + 1]));
	}
	return 0;
}

static int apply_command(struct stage_state *stage, const struct instruction *instruction,
			 struct error *err)
{
	bool is_cmd = instruction->keyword == KEYWORD_CMD;
	struct words command = { 0 };

	if (instruction->is_json)
		command = instruction->operands;
	else if (stage_shell_command(stage, instruction->operands.items[0], &command, err) < 0)
		return -1;
	set_words(stage, is_cmd ? "Cmd" : "Entrypoint", &command);
	stage->has_own_cmd |= is_cmd;
	/* The base's CMD was meant for the base's ENTRYPOINT. */
	if (!stage->has_own_cmd)
		json_object_del(stage->built.config, "Cmd");
	return 0;
}

/* Returns the number at the start of *text and moves past it, or returns -1. */
static long take_port(const char **text)
{
	size_t length = strspn(*text, DIGITS);
	long port = length ? strtol(*text, NULL, 10) : -1;

	*text += length;
	return port <= PORT_MAX ? port : -1;
}

static int expose_ports(struct stage_state *stage, const char *field, struct error *err)
{
	/* An address and a port of the host may come first. An image does not record them. */
	const char *colon = strrchr(field, ':'), *rest = colon ? colon + 1 : field;
	long first = take_port(&rest), last = first;

	if (*rest == '-') {
		rest++;
		last = take_port(&rest);
	}

	const char *protocol = *rest && !equal(rest, "/") ? word_in_lower_case(rest) : "/tcp";

	if (first < 0 || last < first || !text_matches(protocol, "/tcp /udp /sctp"))
		return fail(err, "%s is no port; write it like 80, 53/udp or 8000-8010", field);
	for (long port = first; port <= last; port++) {
		const char *key = format("%ld%s", port, protocol);

		if (scope_count(&stage->scope, strlen(key), err) < 0)
			return -1;
		json_object_set_new(object_member(stage, "ExposedPorts"), key, json_object());
	}
	return 0;
}

static int apply_expose(struct stage_state *stage, const struct instruction *instruction,
			struct error *err)
{
	struct words fields = { 0 };

	list_each (operand, &instruction->operands)
		if (expand_fields(&stage->scope, *operand, &fields, err) < 0)
			return -1;
	list_each (field, &fields)
		if (!scope_leaves_open(&stage->scope, *field) &&
		    expose_ports(stage, *field, err) < 0)
			return -1;
	return 0;
}

static int apply_healthcheck(struct stage_state *stage, const struct instruction *instruction,
			     struct error *err)
{
	json_t *check = healthcheck_parse(instruction, err);

	return check ? json_object_set(stage->built.config, "Healthcheck", check) : -1;
}

static int apply_stopsignal(struct stage_state *stage, const struct instruction *instruction,
			    struct error *err)
{
	const char *signal = instruction->operands.items[0], *name = word_in_upper_case(signal);

	if (!text_matches(after(name, "SIG") ? after(name, "SIG") : name, SIGNAL_NAMES) &&
	    !scope_leaves_open(&stage->scope, signal))
		return fail(err, "'%s' is no signal; write it like SIGTERM or 15", signal);
	set_text(stage, "StopSignal", signal);
	return 0;
}

static int apply_volume(struct stage_state *stage, const struct instruction *instruction,
			struct error *err)
{
	list_each (operand, &instruction->operands) {
		const char *directory = text_trimmed(*operand);

		if (!*directory)
			return fail(err, "a VOLUME is empty; name a directory");
		json_object_set_new(object_member(stage, "Volumes"), directory, json_object());
	}
	return 0;
}

static int apply_workdir(struct stage_state *stage, const struct instruction *instruction,
			 struct error *err)
{
	const char *directory;

	if (stage_path(stage, instruction->operands.items[0], &directory, err) < 0)
		return -1;
	set_text(stage, "WorkingDir", directory);
	return 0;
}

static void add_trigger(struct stage_state *stage, const char *trigger)
{
	json_t *config = stage->built.config;

	if (!json_object_get(config, "OnBuild"))
		json_object_set_new(config, "OnBuild", json_array());
	json_array_append_new(json_object_get(config, "OnBuild"), json_from_text(trigger));
}

/* Applies the instructions that cannot fail. */
static void apply_plain(struct stage_state *stage, const struct instruction *instruction)
{
	const char *operand = instruction->operands.items[0];

	if (instruction->keyword == KEYWORD_MAINTAINER)
		stage->built.author = json_can_hold(operand) ? operand : text_printable(operand);
	else if (instruction->keyword == KEYWORD_ONBUILD)
		add_trigger(stage, operand);
	else if (instruction->keyword == KEYWORD_SHELL)
		set_words(stage, "Shell", &instruction->operands);
	else if (instruction->keyword == KEYWORD_USER)
		set_text(stage, "User", operand);
}

static const struct config_instruction {
	config_handler *apply;
	bool expands;
	/* It reaches no config, or only describes the image, so invalid UTF-8 does no harm. */
	bool takes_any_bytes;
} config_instructions[] = {
	[KEYWORD_ARG] = { apply_arg, .takes_any_bytes = true },
	[KEYWORD_CMD] = { .apply = apply_command },
	[KEYWORD_ENTRYPOINT] = { .apply = apply_command },
	[KEYWORD_ENV] = { apply_env, .expands = true },
	[KEYWORD_EXPOSE] = { .apply = apply_expose },
	[KEYWORD_HEALTHCHECK] = { .apply = apply_healthcheck },
	[KEYWORD_LABEL] = { apply_label, .expands = true, .takes_any_bytes = true },
	[KEYWORD_MAINTAINER] = { .takes_any_bytes = true },
	[KEYWORD_STOPSIGNAL] = { apply_stopsignal, .expands = true },
	[KEYWORD_USER] = { .expands = true },
	[KEYWORD_VOLUME] = { apply_volume, .expands = true },
	[KEYWORD_WORKDIR] = { apply_workdir, .expands = true },
};

int config_instruction_apply(struct stage_state *stage, const struct instruction *instruction,
			     struct error *err)
{
	const struct config_instruction *row = &config_instructions[instruction->keyword];
	struct instruction expanded = *instruction;

	/* All operands are expanded first, so ENV A=2 B=$A gives B the earlier A. */
	if (row->expands && stage_expand_operands(stage, instruction, &expanded.operands, err) < 0)
		return -1;
	list_each (operand, &expanded.operands)
		if (!row->takes_any_bytes && !json_can_hold(*operand))
			return fail(err,
				    "%s: an image's config cannot hold '%.80s', which is not "
				    "UTF-8; save it as UTF-8",
				    instruction->name, *operand);
	if (row->apply)
		return row->apply(stage, &expanded, err);
	apply_plain(stage, &expanded);
	return 0;
}
