#include "launcher/doctor/findings.h"

#include "runtime/base/text.h"

struct finding finding_from_text(const char *subject, enum grade grade, const char *text,
				 const char *without)
{
	const char *advice = strstr(text, "; ");
	size_t length = advice ? (size_t)(advice - text) : strlen(text);

	return (struct finding){ subject, grade, text_span(text, length), without,
				 advice ? text_copy(advice + 2) : NULL };
}

struct finding finding_from_error(const char *subject, enum grade grade, const struct error *err,
				  const char *without)
{
	struct finding finding = finding_from_text(subject, grade, err->text, without);

	finding.fix = finding.fix ? finding.fix : "correct that";
	return finding;
}
