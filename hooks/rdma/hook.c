#include "hooks/rdma/hook.h"

#include "hooks/shared/cards.h"
#include "hooks/shared/nodes.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

#define NODES "/dev/infiniband"
#define ADAPTERS "/sys/class/infiniband"

static struct cards adapters_read(bool details)
{
	struct words found = paths_matching("/sys/class/infiniband_verbs/uverbs*");
	struct words management =
		details ? paths_matching(NODES "/{umad,issm}*") : (struct words){ 0 };
	struct cards adapters = { 0 };

	list_each (verbs, &found) {
		struct card adapter = { .id = attribute(*verbs, "ibdev"),
					.management_nodes = management };

		if (!adapter.id)
			continue;
		adapter.model = attribute(path_join(ADAPTERS, adapter.id), "hca_type");
		/* The firmware can be slow to report its version. */
		adapter.driver =
			details ? attribute(path_join(ADAPTERS, adapter.id), "fw_ver") : NULL;
		list_add(&adapter.nodes, path_join(NODES, path_name(*verbs)));
		list_add(&adapters, adapter);
	}
	return adapters;
}

/* The result of list, reused by later requests to the same process. */
static struct cards listed;

static int list(const json_t *request, json_t *answer, struct error *err)
{
	struct cards all = listed = adapters_read(request_wants_details(request));

	(void)err;
	cards_answer(&all, &(struct allotment){ .cards = cards_granted(&all) }, NULL, answer);
	return 0;
}

static int inject(const json_t *request, json_t *answer, struct error *err)
{
	struct cards all = listed.count ? listed : adapters_read(false), chosen;

	if (cards_requested(&all, request, &chosen, err) < 0)
		return -1;
	list_each (adapter, &chosen)
		if (edit_node(answer, adapter->nodes.items[0], err) < 0)
			return -1;
	if (edit_node(answer, NODES "/rdma_cm", err) < 0)
		answer_note(answer, err->text);
	return 0;
}

static int test(const json_t *request, json_t *answer, struct error *err)
{
	struct words names = json_words_at(request, "devices");

	(void)err;
	list_each (name, &names) {
		test_step(answer, "driver", NEEDS_NO_IMAGE,
			  format("reads " ADAPTERS "/%s/ports/*/state 4:", *name),
			  "no port is ACTIVE: have an administrator check the cable and the subnet "
			  "manager");
		test_step(answer, "runtime", NEEDS_IMAGE, format("verbs-sees %s", *name),
			  "install rdma-core's provider for this adapter in the image");
	}
	return 0;
}

const struct verbs rdma_verbs = { list, inject, .test = test };
