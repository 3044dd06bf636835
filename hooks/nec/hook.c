#include "hooks/nec/hook.h"

#include <stdlib.h>

#include "hooks/shared/cards.h"
#include "hooks/shared/nodes.h"
#include "hooks/shared/system.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

#define SLOT "/dev/veslot"
#define SOCKETS "/var/opt/nec/ve/veos"

static const char *attributes_of(const struct card *engine)
{
	return path_join("/sys/class/ve", path_name(engine->nodes.items[0]));
}

static struct cards engines_read(void)
{
	struct words slots = paths_matching(SLOT "[0-9]*");
	struct cards engines = { 0 };

	list_each (slot, &slots) {
		const char *target = path_link(AT_FDCWD, *slot);
		struct card engine = { .id = after(*slot, SLOT),
				       .driver = attribute("/sys/module/ve_drv", "version") };

		if (!target)
			continue;
		list_add(&engine.nodes, path_normal("/dev", target));

		const char *model = attribute(attributes_of(&engine), "model"),
			   *gibibytes = attribute(attributes_of(&engine), "memory_size");

		engine.model = format("ve%s", model ? model : "");
		engine.memory_bytes = gibibytes ? strtoull(gibibytes, NULL, 10) * GIB : 0;
		list_add(&engines, engine);
	}
	return engines;
}

static int list(const json_t *request, json_t *answer, struct error *err)
{
	const char *name = getenv_filled("_VENODELIST") ? "_VENODELIST" : "VE_NODE_NUMBER",
		   *value = getenv_filled(name);
	struct cards all = engines_read();
	struct allotment allotment = allotment_by_nodes(&all, request);

	if (value) {
		struct words slots = text_split(value, ' ');
		struct cards granted = allotment.cards;

		allotment =
			(struct allotment){ .reason = format("%s=%s leaves it out", name, value) };
		list_each (slot, &slots) {
			const struct card *engine = cards_find(&granted, *slot);

			if (engine)
				list_add(&allotment.cards, *engine);
			else if (**slot)
				return fail(err,
					    "%s=%s: this job has no slot %s; correct or unset it",
					    name, value, *slot);
		}
	}
	cards_answer(&all, &allotment, NULL, answer);
	return 0;
}

static int inject(const json_t *request, json_t *answer, struct error *err)
{
	struct words slots = json_words_at(request, "devices");
	const char *preferred = getenv_filled("VE_NODE_NUMBER");
	struct cards all = engines_read(), chosen;

	if (cards_requested(&all, request, &chosen, err) < 0)
		return -1;
	list_each (engine, &chosen) {
		if (edit_node(answer, engine->nodes.items[0], err) < 0)
			return -1;
		if (!file_exists(AT_FDCWD, format(SOCKETS "/veos%s.sock", engine->id)) &&
		    !file_exists(AT_FDCWD, format(SOCKETS "/veos%s.sock",
						  after(engine->nodes.items[0], "/dev/ve"))))
			return fail(err,
				    "VEOS has no socket for slot %s in " SOCKETS
				    "; have an administrator start it",
				    engine->id);
		/* ve_exec requires the slot to be a symbolic link. */
		edit_link(answer, format(SLOT "%s", engine->id), path_name(engine->nodes.items[0]));
	}
	edit_bind(answer, SOCKETS, SOCKETS, "rw");
	edit_variable(answer, "_VENODELIST", text_join(&slots, " "));
	edit_variable(answer, "VE_NODE_NUMBER",
		      preferred && words_contain(&slots, preferred) ? preferred : slots.items[0]);

	struct system image = system_of_image(request, answer);

	if (system_resolve(&image, "/opt/nec/ve/bin/ve_exec") &&
	    !system_resolve(&image, "/usr/bin/udevadm"))
		answer_warn(
			answer,
			"ve_exec calls /usr/bin/udevadm, which the image lacks; install it there");
	return 0;
}

static int test(const json_t *request, json_t *answer, struct error *err)
{
	struct cards all = engines_read(), chosen;

	if (cards_requested(&all, request, &chosen, err) < 0)
		return -1;
	list_each (engine, &chosen)
		test_step(answer, "driver", NEEDS_NO_IMAGE,
			  format("reads %s/os_state 0", attributes_of(engine)),
			  "VEOS is not online: have an administrator look at vecmd state get");
	return 0;
}

const struct verbs nec_verbs = { list, inject, .test = test };
