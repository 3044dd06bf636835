#include "hooks/xilinx/hook.h"

#include <stdlib.h>
#include <strings.h>

#include "hooks/shared/nodes.h"
#include "hooks/xilinx/fit.h"
#include "hooks/xilinx/xclbin.h"
#include "hooks/xilinx/xrt.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

#define VISIBLE "XILINX_VISIBLE_DEVICES"

/* Returns the number that the driver uses in the names of a PCI function's device nodes. */
static unsigned long instance_of(const char *address)
{
	static const int shifts[] = { 16, 8, 3, 0 };
	unsigned long instance = 0;

	array_each (shift, shifts) {
		char *end;

		instance |= strtoul(address, &end, 16) << *shift;
		address = end + (*end != 0);
	}
	return instance;
}

static const struct shell *shell_read(const char *directory)
{
	const char *uuids = attribute(directory, "interface_uuids");
	struct words lines = uuids ? text_split(uuids, '\n') : (struct words){ 0 };
	struct shell *shell = allocate_permanent(sizeof *shell);

	shell->board = attribute(directory, "board_name");
	list_each (line, &lines)
		list_add(&shell->interfaces, uuid_normal(*line));
	return shell;
}

static struct card describe(const char *directory, const char *render,
			    const struct words *management)
{
	const struct shell *shell = shell_read(directory);
	struct words roms = paths_matching(format("%s/rom.u.*", directory));
	const char *ready = attribute(directory, "ready"),
		   *driver = attribute("/sys/module/xocl", "version");
	struct card card = { .id = path_name(directory),
			     .model = shell->board,
			     .management_nodes = *management,
			     .shell = roms.count ? attribute(roms.items[0], "VBNV") : NULL,
			     .driver = driver ? text_before(driver, ",") : NULL,
			     .details = shell };
	const char *streams = format("/dev/xfpga/dma.qdma.u%lu.0", instance_of(card.id));

	list_add(&card.nodes, path_join("/dev/dri", render));
	if (file_exists(AT_FDCWD, streams))
		list_add(&card.nodes, streams);
	if (card.shell)
		words_add(&card.models, card.shell, board_in(card.shell));
	if (!ready || !strtoul(ready, NULL, 0))
		card.problem =
			"the card is not ready; have an administrator load its shell with xbmgmt";
	return card;
}

/* Lists the cards in PCI order. */
static struct cards cards_read(bool details)
{
	struct words renders = paths_matching("/sys/bus/pci/drivers/xocl/*:*/drm/renderD*");
	struct words management =
		details ? paths_matching("/dev/{xclmgmt*,xfpga/*.m[0-9]*}") : (struct words){ 0 };
	struct cards cards = { 0 };

	words_sort(&renders);
	list_each (render, &renders) {
		const char *directory = path_parent(path_parent(*render));

		if (file_exists(AT_FDCWD, path_join(directory, "user_pf")))
			list_add(&cards, describe(directory, path_name(*render), &management));
	}
	return cards;
}

/* The result of list, reused by later requests to the same process. */
static struct cards listed;

static int list(const json_t *request, json_t *answer, struct error *err)
{
	struct cards all = listed = cards_read(request_wants_details(request));
	struct allotment allotment = allotment_by_nodes(&all, request);
	const char *visible = getenv(VISIBLE);

	if (visible && strcasecmp(visible, "all") == 0)
		allotment.on_request = false;
	else if (visible && allotment_narrow(&allotment, VISIBLE, visible, err) < 0)
		return -1;
	fit_prefer(request, &allotment.cards);
	cards_answer(&all, &allotment, NULL, answer);
	return 0;
}

static int inject_emulator(const json_t *request, json_t *answer, struct error *err)
{
	const char *mode = fit_emulation(request);

	if (mode)
		edit_variable(answer, "XCL_EMULATION_MODE", mode);
	return xrt_inject(request, NULL, XRT_TO_EMULATE, answer, err);
}

static int inject(const json_t *request, json_t *answer, struct error *err)
{
	struct words addresses = json_words_at(request, "devices");

	if (!addresses.count)
		return inject_emulator(request, answer, err);

	struct cards all = listed.count ? listed : cards_read(false), chosen;
	bool has_xclbin;

	if (cards_requested(&all, request, &chosen, err) < 0 ||
	    fit_check(request, &chosen, &has_xclbin, answer, err) < 0)
		return -1;
	list_each (card, &chosen)
		list_each (node, &card->nodes)
			if (edit_node(answer, *node, err) < 0)
				return -1;
	/* Use PCI addresses, because XRT reversed the order of its indices in 2.15. */
	edit_variable(answer, VISIBLE, text_join(&addresses, ","));
	if (getenv_filled("XCL_EMULATION_MODE"))
		answer_warn(answer, "XCL_EMULATION_MODE is set, so XRT will emulate and leave the "
				    "card idle; unset it to use the card");
	return xrt_inject(request, chosen.items[0].driver, has_xclbin ? XRT_TO_LOAD : XRT_OPTIONAL,
			  answer, err);
}

static int test(const json_t *request, json_t *answer, struct error *err)
{
	struct cards all = cards_read(false), chosen;

	if (cards_requested(&all, request, &chosen, err) < 0)
		return -1;
	list_each (card, &chosen) {
		test_step(answer, "driver", NEEDS_NO_IMAGE,
			  format("drm %s xocl", card->nodes.items[0]),
			  "have an administrator look for xocl in dmesg");
		test_step(answer, "runtime", NEEDS_IMAGE, format("xrt-sees %s", card->id),
			  format("use an image with the driver's XRT, %s",
				 card->driver ? card->driver : "of the same release"));
		test_step(answer, "data", NEEDS_IMAGE,
			  json_array_size(json_object_get(request, "files"))
				  ? "xrt-copies /.berth/files/0"
				  : "xrt-copies",
			  "have an administrator run xbutil validate, and reset the card");
	}
	return 0;
}

const struct verbs xilinx_verbs = { list, inject, test, .needs = fit_needs };
