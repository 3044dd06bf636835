/* What berth doctor finds out, one subject at a time. */
#pragma once

#include "launcher/planning/planner.h"

enum grade { GRADE_OK, GRADE_LIMITED, GRADE_BROKEN };

struct finding {
	const char *subject;
	enum grade grade;
	const char *detail;
	const char *without; /* what berth does without it */
	const char *fix;     /* NULL if all is well */
};

struct findings LIST_OF(struct finding);

/* For an error whose advice, after the first "; ", is the fix. */
struct finding finding_from_error(const char *subject, enum grade grade, const struct error *err,
				  const char *without);

/* The first fills in the planner's config and allocation, and the second its scratch. */
/* False if it does not answer. Nothing else can be examined then, as the config is there. */
bool examine_home(const struct planner *planner, struct findings *findings);
void examine_site(struct planner *planner, struct findings *findings);
void examine_places(struct planner *planner, struct findings *findings);
void examine_kernel(const struct planner *planner, struct findings *findings);
void examine_datasets(const struct planner *planner, struct findings *findings);
void examine_devices(struct planner *planner, struct findings *findings);
