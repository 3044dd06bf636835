/* The results of the checks of berth doctor. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

enum grade { GRADE_OK, GRADE_LIMITED, GRADE_BROKEN };

struct finding {
	const char *subject;
	enum grade grade;
	const char *detail;
	const char *without; /* what berth does if the subject is missing */
	const char *fix;     /* NULL if all is well */
};

struct findings LIST_OF(struct finding);

/* Splits a message of the form "PROBLEM; ADVICE" into the detail and the fix, which may be NULL. */
struct finding finding_from_text(const char *subject, enum grade grade, const char *text,
				 const char *without);
/* Like finding_from_text, for an error. The fix is never NULL. */
struct finding finding_from_error(const char *subject, enum grade grade, const struct error *err,
				  const char *without);
