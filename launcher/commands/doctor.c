/* berth doctor checks what berth needs of this node, and prints the findings. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "launcher/commands/commands.h"
#include "launcher/doctor/findings.h"
#include "launcher/doctor/kernel.h"
#include "launcher/doctor/site.h"
#include "launcher/doctor/storage.h"
#include "launcher/request/context.h"
#include "launcher/request/options.h"
#include "launcher/request/user.h"
#include "launcher/schedulers/allocation.h"
#include "launcher/schedulers/detect.h"
#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"

#define PROFILE "share/berth/apparmor/berth"
#define PROFILE_PATHS "/usr/{,local/}bin/berth"

enum { STATUS_BROKEN = 1 };
static const char *const grades[] = {
	[GRADE_OK] = "ok", [GRADE_LIMITED] = "limited", [GRADE_BROKEN] = "broken"
};

static int print_profile(struct error *err)
{
	const char *program = path_installed("bin/berth");
	char *profile;

	if (strpbrk(program, "\"\\*?[]{}^@") || !equal(program, text_printable(program)))
		return fail(err,
			    "AppArmor would read the path %s as a pattern; install berth under a "
			    "plain one",
			    program);
	if (user_text_read(path_installed(PROFILE), MIB, &profile, err) < 0)
		return fail_advice(err, "berth is not installed whole; run make install again");
	return fputs(text_replace(profile, PROFILE_PATHS, program), stdout) < 0
		       ? fail_errno(err, "print the profile")
		       : 0;
}

/* label names the node, for when the output of several nodes is mixed. */
static void print_finding(const struct finding *finding, const char *label)
{
	if (finding->grade == GRADE_OK && verbosity == QUIET)
		return;
	printf("%s%-8s %-16s %s\n", label, grades[finding->grade], finding->subject,
	       text_printable(finding->detail));
	if (finding->grade != GRADE_OK || verbosity == VERBOSE)
		printf("%s%25s %s\n", label, finding->grade == GRADE_OK ? "without it:" : "so:",
		       text_printable(finding->without));
	if (finding->fix)
		printf("%s%25s %s\n", label, "fix:", text_printable(finding->fix));
}

static const char *node_name(void)
{
	struct utsname host = { 0 };

	uname(&host);
	return text_printable(getenv_filled("SLURMD_NODENAME") ? getenv("SLURMD_NODENAME")
							       : text_copy(host.nodename));
}

static bool runs_as_task(void)
{
	struct allocation allocation;
	struct error ignored;

	return allocation_read(NULL, false, &allocation, &ignored) == 0 &&
	       (allocation.rank || allocation.job_id);
}

static json_t *finding_to_json(const struct finding *finding)
{
	return json_pack("{ss ss so so so}", "subject", finding->subject, "result",
			 grades[finding->grade], "detail", json_from_text(finding->detail),
			 "without", json_from_text(finding->without), "fix",
			 json_from_text(finding->fix));
}

int command_doctor(const struct command_line *line, struct error *err)
{
	struct context context = { .user = user_find() };
	bool json = line->options.common.json;
	json_t *checks = json_permanent(json_array());
	struct findings findings = { 0 };
	const char *label = runs_as_task() ? format("%s: ", node_name()) : "";
	enum grade worst = GRADE_OK;

	if (line->options.doctor.apparmor_profile)
		return print_profile(err);
	if (examine_home(&context.user, &findings)) {
		examine_site(&context, &findings);
		examine_kernel(&context, examine_storage(&context, &findings), &findings);
		examine_datasets(&context.config, &findings);
		examine_devices(&context, &findings);
	}
	list_each (finding, &findings) {
		worst = finding->grade > worst ? finding->grade : worst;
		json_array_append_new(checks, finding_to_json(finding));
		if (!json)
			print_finding(finding, label);
	}
	if (json)
		json_print(
			json_permanent(json_pack("{so ss sO}", "node", json_from_text(node_name()),
						 "result", grades[worst], "checks", checks)));
	return worst == GRADE_BROKEN ? STATUS_BROKEN : 0;
}
