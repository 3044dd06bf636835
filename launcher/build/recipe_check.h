/* Finds the mistakes in a build that can be found before it starts, and lists a recipe's steps. */
#pragma once

#include "launcher/build/bases.h"

/* Checks the names of the bases, and that the host has the files and secrets that steps need. */
int recipe_check(const struct bases *bases, const struct recipe *recipe, struct error *err);
/* Prints the steps on standard output, for berth build --check. */
void recipe_print(const struct recipe *recipe, bool as_json);
