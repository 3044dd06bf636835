/* A CDI file in JSON or YAML, and its devices' edits to a plan. */
#include "hooks/cdi/specs.h"
#include "launcher/devices/edits.h"
#include "tests/fuzz/harness.h"

void fuzz(struct bytes input)
{
	const char *name = input_file(*input.data == '{' ? "spec.json" : "spec.yaml", input);
	struct words here = words_of(".");
	struct registry registry = registry_read(&here);
	struct plan plan = { 0 };
	struct edit_context edit_context = { &plan, .origin = origin_of(ORIGIN_CDI_FILE) };
	struct error err;

	list_each (device, &registry.devices)
		edits_apply(device->edits, &edit_context, &err);
	edits_finish(&edit_context);
	list_each (mount, &plan.mounts)
		assert(*mount->target == '/' && !text_matches(mount->target, "*/.. */../*"));
	unlink(name);
}
