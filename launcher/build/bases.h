/* Resolves each image that a recipe starts from, once, and puts it into the step cache. */
#pragma once

#include "launcher/build/step.h"

struct known_base {
	const char *word;
	json_t *stage;
};

struct bases {
	struct base_reader reader;
	const struct build *build;
	bool are_for_definition;
	struct LIST_OF(struct known_base) known;
	bool have_grown; /* one was not in the step cache */
};

struct bases bases_new(const struct build *build, bool are_for_definition);
/* Returns the word that berth run would take for a recipe's name of an image. */
const char *bases_image_word(const struct bases *self, const char *word);
/* Returns the stage that starts from the image, or NULL. With a NULL word, the root is empty. */
const json_t *bases_obtain(struct bases *self, const char *word, struct error *err);
