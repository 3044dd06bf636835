#include "runtime/command/app.h"

#include "runtime/base/directory.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/plan/apps.h"

int app_check(const struct plan *plan, struct error *err)
{
	struct words names = { 0 };

	if (!plan->app)
		return 0;
	directory_names(AT_FDCWD, APPS_DIRECTORY, &names);
	if (!words_contain(&names, plan->app))
		return fail(err, "--app %s: the image has no such app; %s", plan->app,
			    names.count ? format("it has %.500s", text_join(&names, ", "))
					: "it has none, so leave out --app");

	const struct words *first =
		plan->entrypoint.words.count ? &plan->entrypoint.words : &plan->command;
	const char *script =
		first->count ? after(first->items[0], format(APPS_DIRECTORY "/%s/scif/", plan->app))
			     : NULL;

	if (script && !plan->choices.count && !file_exists(AT_FDCWD, first->items[0]))
		return fail(err, "--app %s: the app has no %s; name a command after the image",
			    plan->app, script);
	return 0;
}
