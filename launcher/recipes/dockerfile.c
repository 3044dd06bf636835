#include "launcher/recipes/dockerfile.h"

#include <stdlib.h>
#include <strings.h>

#include "images/index/platform.h"
#include "launcher/recipes/dockerfile_arguments.h"
#include "launcher/recipes/dockerfile_config.h"
#include "launcher/recipes/dockerfile_copy.h"
#include "launcher/recipes/dockerfile_run.h"
#include "launcher/recipes/dockerfile_words.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

enum { STAGES_MAX = 200 };

/* A stage as the file has it. It is translated when the target turns out to need it. */
struct written_stage {
	const char *name;		      /* in lower case, or NULL */
	const struct instruction *from, *end; /* its other instructions lie between these */
	struct stage_state state;
	size_t number; /* in the recipe, once it is translated */
};

struct reader {
	struct stage_finder finder; /* first, so that a pointer to it is one to the reader */
	const struct recipe_inputs *inputs;
	const char *platform;
	struct recipe *recipe;
	struct LIST_OF(struct written_stage) stages;
	struct written_stage *current;
	const char *origin; /* of the instruction in hand; after a failure, of the mistake */
	struct variable_set given;
	struct stage_state preamble; /* it holds the ARGs before the first FROM */
	json_t *declared;	     /* the names of all ARGs */
	json_t *source_images;	     /* the number of each image that is only copied from */
	size_t produced, step_count;
};

static const char *at_line(const struct reader *self, unsigned line)
{
	return format("%s, line %u", self->inputs->path, line);
}

static int fail_too_many_stages(struct error *err)
{
	return fail(err, "there are more than %d stages and images; split the Dockerfile",
		    STAGES_MAX);
}

static int add_to_recipe(struct reader *self, const struct build_stage *stage, size_t *number,
			 struct error *err)
{
	if (self->recipe->count == STAGES_MAX)
		return fail_too_many_stages(err);
	list_add(self->recipe, *stage);
	*number = self->recipe->count;
	return 0;
}

/* Returns the last stage of that name before end, or NULL. */
static struct written_stage *find_named(const struct reader *self, const char *name,
					const struct written_stage *end)
{
	struct written_stage *found = NULL;

	list_each (stage, &self->stages)
		if (stage < end && stage->name && strcasecmp(stage->name, name) == 0)
			found = stage;
	return found;
}

static const struct written_stage *end_of_stages(const struct reader *self)
{
	return self->stages.items + self->stages.count;
}

/* Makes the stage start from an image, and gives the image's config if it can be read. */
static int use_image(const struct reader *self, const char *image, struct stage_state *stage,
		     const json_t **config, struct error *err)
{
	struct base_reader *bases = self->inputs->bases;

	if (equal(image, "scratch"))
		return 0;
	stage->built.base = image;
	stage->scope.is_partial = !bases;
	return bases ? bases->read(bases, image, config, err) : 0;
}

static int translate_stage(struct reader *self, struct written_stage *stage, struct error *err);

static int add_source_image(struct reader *self, const char *image, size_t *number,
			    struct error *err)
{
	struct stage_state stage = { .built.origin = self->origin,
				     .scope.produced = &self->produced };
	const json_t *config = NULL;

	*number = json_count_at(self->source_images, image);
	if (*number)
		return 0;
	if (use_image(self, image, &stage, &config, err) < 0 ||
	    stage_start(&stage, config, err) < 0 ||
	    add_to_recipe(self, &stage.built, number, err) < 0)
		return -1;
	json_object_set_new_nocheck(self->source_images, image, json_integer((json_int_t)*number));
	return 0;
}

static int find_source(struct stage_finder *finder, const char *name, size_t *number,
		       struct error *err)
{
	struct reader *self = (struct reader *)finder;
	struct written_stage *stage = find_named(self, name, self->current);
	bool is_index = !name[strspn(name, DIGITS)];
	unsigned long index = strtoul(name, NULL, 10);

	if (is_index && index < (size_t)(self->current - self->stages.items))
		stage = self->stages.items + index;
	if (!stage && (is_index || find_named(self, name, end_of_stages(self))))
		return fail(err,
			    "%s is no earlier stage; a stage can only use the stages above it, "
			    "which are counted from 0",
			    name);
	if (!stage)
		return add_source_image(self, name, number, err);
	if (translate_stage(self, stage, err) < 0)
		return -1;
	*number = stage->number;
	return 0;
}

static int apply_instruction(struct stage_state *stage, const struct instruction *instruction,
			     struct build_step *step, struct error *err)
{
	if (instruction->keyword == KEYWORD_RUN)
		return run_instruction_apply(stage, instruction, step, err);
	if (instruction->keyword == KEYWORD_COPY || instruction->keyword == KEYWORD_ADD)
		return copy_instruction_apply(stage, instruction, step, err);
	if (config_instruction_apply(stage, instruction, err) < 0)
		return -1;
	if (instruction->keyword == KEYWORD_WORKDIR && !equal(stage_directory(stage), "/")) {
		step->kind = STEP_DIRECTORY;
		step->destination = stage_directory(stage);
		step->owner = stage_user(stage);
	}
	return 0;
}

static int add_step(struct reader *self, struct stage_state *stage,
		    const struct instruction *instruction, struct error *err)
{
	struct build_step step = { STEP_CONFIG, self->origin, .text = instruction->text };

	if (++self->step_count > INSTRUCTIONS_MAX)
		return fail(err,
			    "with the triggers there are more than %d steps; join some of them",
			    INSTRUCTIONS_MAX);
	/* A word takes memory however short it is, and a trigger is parsed for each stage. */
	if (scope_count(&stage->scope, instruction->operands.count * sizeof(char *), err) < 0 ||
	    instruction_check_support(instruction, err) < 0 ||
	    apply_instruction(stage, instruction, &step, err) < 0)
		return -1;
	list_add(&stage->built.steps, step);
	return scope_count(&stage->scope, 0, err);
}

static int add_triggers(struct reader *self, struct stage_state *stage, const json_t *base_config,
			struct error *err)
{
	struct words triggers = json_words_at(base_config, "OnBuild");

	list_each (text, &triggers) {
		struct instruction trigger;

		self->origin = format("%s, the base's ONBUILD %td", stage->built.origin,
				      text - triggers.items + 1);
		if (instruction_parse_trigger(*text, &trigger, err) < 0 ||
		    add_step(self, stage, &trigger, err) < 0)
			return -1;
		arguments_note_declared(self->declared, &trigger);
	}
	return 0;
}

static int check_platform(const struct reader *self, const struct instruction *from,
			  struct error *err)
{
	const char *written, *platform;

	if (stage_expand_flag(&self->preamble, from, "platform", &written, err) < 0)
		return -1;
	if (!written || equal(written, "linux"))
		return 0;
	if (platform_parse(written, &platform, err) < 0)
		return -1;
	if (!platform_matches(self->platform, platform) &&
	    !platform_matches(platform, self->platform))
		return fail(err,
			    "FROM --platform=%s is not supported in a build for %s; build on a "
			    "machine of that kind, or remove the flag",
			    written, self->platform);
	return 0;
}

static int use_base(struct reader *self, struct written_stage *stage, const json_t **config,
		    struct error *err)
{
	const char *written = stage->from->operands.items[0], *name;

	if (check_platform(self, stage->from, err) < 0 ||
	    expand_word(&self->preamble.scope, written, &name, err) < 0)
		return -1;
	if (!*name)
		return fail(err,
			    "FROM %s names no image; declare the variable with ARG before the "
			    "first FROM, and give it a default or a --build-arg",
			    written);

	struct written_stage *base = find_named(self, name, stage);

	if (!base)
		return use_image(self, name, &stage->state, config, err);
	if (translate_stage(self, base, err) < 0)
		return -1;
	stage->state.built.base_stage = base->number;
	stage->state.built.author = base->state.built.author;
	stage->state.scope.variables = variable_set_copy(&base->state.scope.variables);
	stage->state.scope.is_partial = base->state.scope.is_partial;
	*config = base->state.built.config;
	return 0;
}

/* The stages that this one uses are translated on the way, and so come before it in the recipe. */
static int translate_stage(struct reader *self, struct written_stage *stage, struct error *err)
{
	struct written_stage *user = self->current;
	const char *users_origin = self->origin;
	struct stage_state *state = &stage->state;
	const json_t *config = NULL;

	if (stage->number)
		return 0;
	self->current = stage;
	self->origin = state->built.origin;
	if (use_base(self, stage, &config, err) < 0 || stage_start(state, config, err) < 0 ||
	    add_triggers(self, state, config, err) < 0)
		return -1;
	for (const struct instruction *next = stage->from + 1; next < stage->end; next++) {
		self->origin = at_line(self, next->line);
		if (add_step(self, state, next, err) < 0)
			return -1;
	}
	stage_finish(state);
	if (add_to_recipe(self, &state->built, &stage->number, err) < 0)
		return -1;
	self->current = user;
	self->origin = users_origin;
	return 0;
}

static struct stage_state new_state(struct reader *self, const char *name)
{
	return (struct stage_state){ .built = { self->origin, .name = name },
				     .scope.produced = &self->produced,
				     .given = &self->given,
				     .globals = &self->preamble.scope.variables,
				     .finder = &self->finder };
}

static int note_stage(struct reader *self, const struct instruction *from, struct error *err)
{
	const char *name =
		from->operands.count == 3 ? word_in_lower_case(from->operands.items[2]) : NULL;

	if (name && (!text_matches(name, "[a-z]*") || text_matches(name, "*[!a-z0-9._-]*")))
		return fail(err,
			    "%s cannot be the name of a stage; start with a letter, and use "
			    "letters, digits and ._-",
			    from->operands.items[2]);
	if (self->stages.count == STAGES_MAX)
		return fail_too_many_stages(err);
	list_add(&self->stages, { name, from, from + 1, .state = new_state(self, name) });
	return 0;
}

static int divide_into_stages(struct reader *self, const struct instructions *instructions,
			      struct error *err)
{
	list_each (instruction, instructions) {
		self->origin = at_line(self, instruction->line);
		arguments_note_declared(self->declared, instruction);
		if (instruction->keyword == KEYWORD_FROM) {
			if (note_stage(self, instruction, err) < 0)
				return -1;
		} else if (self->stages.count) {
			self->stages.items[self->stages.count - 1].end++;
		} else if (instruction->keyword != KEYWORD_ARG) {
			return fail(err, "%s comes before the first FROM; start with FROM IMAGE",
				    instruction->name);
		}
	}
	self->origin = self->inputs->path;
	return self->stages.count ? 0 : fail(err, "there is no FROM; start with FROM IMAGE");
}

static int find_target(const struct reader *self, struct written_stage **target, struct error *err)
{
	const char *wanted = self->inputs->target;
	struct words names = { 0 };

	*target = wanted ? find_named(self, wanted, end_of_stages(self))
			 : self->stages.items + self->stages.count - 1;
	if (*target)
		return 0;
	list_each (stage, &self->stages)
		words_add(&names, stage->name);
	return fail(err, "no stage is called %s; %s", wanted,
		    names.count ? format("--target takes %s", text_join(&names, ", "))
				: "name one with FROM IMAGE AS NAME");
}

static int read_preamble(struct reader *self, const struct instructions *instructions,
			 const char *target, struct error *err)
{
	self->preamble = new_state(self, NULL);
	if (variable_put_pairs(&self->given, &self->inputs->arguments, err) < 0 ||
	    arguments_predefine(&self->preamble.scope.variables, &self->given, self->platform,
				target, err) < 0)
		return -1;
	for (const struct instruction *arg = instructions->items; arg < self->stages.items->from;
	     arg++) {
		self->origin = at_line(self, arg->line);
		if (config_instruction_apply(&self->preamble, arg, err) < 0)
			return -1;
	}
	return 0;
}

static int translate(struct reader *self, struct error *err)
{
	struct instructions instructions = { 0 };
	struct written_stage *target;
	unsigned line;

	if (strlen(self->inputs->text) > DOCKERFILE_SIZE_MAX)
		return fail(err, "it is larger than the limit of %s; move long texts to files",
			    human_size(DOCKERFILE_SIZE_MAX).text);
	if (instructions_parse(self->inputs->text, &instructions, &line, err) < 0) {
		self->origin = at_line(self, line);
		return -1;
	}
	if (divide_into_stages(self, &instructions, err) < 0 ||
	    find_target(self, &target, err) < 0 ||
	    read_preamble(self, &instructions, target->name, err) < 0)
		return -1;
	return translate_stage(self, target, err);
}

int dockerfile_read(const struct recipe_inputs *inputs, struct recipe *recipe, struct error *err)
{
	struct reader self = { .finder = { find_source },
			       .inputs = inputs,
			       .platform = inputs->platform ? inputs->platform : platform_of_host(),
			       .recipe = recipe,
			       .origin = inputs->path,
			       .declared = json_permanent(json_object()),
			       .source_images = json_permanent(json_object()) };

	*recipe = (struct recipe){ 0 };
	if (translate(&self, err) < 0)
		return fail_within(err, "%s", self.origin);
	if (inputs->bases)
		arguments_warn_of_unused(inputs->path, &self.given, self.declared);
	return 0;
}
