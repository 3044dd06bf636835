#include "hooks/xilinx/fit.h"

#include "hooks/shared/protocol.h"
#include "hooks/xilinx/xclbin.h"
#include "runtime/base/root.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

#define XCLBIN_NAMES "*.[xX][cC][lL][bB][iI][nN]"

/* The working directory may be a home with millions of files, on NFS. */
enum { ENTRIES_MAX = 2000, READ_FLAGS = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC };

enum fit { MISFIT, OTHER_BOARD, SAME_BOARD, FITS };

/* The platform's name differs from the shell's even when it fits, so only the UUIDs decide. */
static enum fit fit_of(const struct xclbin *xclbin, const struct card *card)
{
	const struct shell *shell = card->details;

	if (!xclbin->interfaces.count || !shell->interfaces.count)
		return shell->board && strcasestr(xclbin->platform, format("_%s_", shell->board))
			       ? SAME_BOARD
			       : OTHER_BOARD;
	list_each (uuid, &xclbin->interfaces)
		if (!words_contain(&shell->interfaces, *uuid))
			return MISFIT;
	return FITS;
}

static enum fit best_fit(const struct xclbin *xclbin, const struct cards *cards)
{
	enum fit best = MISFIT;

	list_each (card, cards)
		if (fit_of(xclbin, card) > best)
			best = fit_of(xclbin, card);
	return best;
}

static const char *with_interfaces(const char *name, const struct words *interfaces)
{
	name = name && *name ? name : "a platform without a name";
	return interfaces->count ? format("%s (interface %s)", name, text_join(interfaces, ", "))
				 : name;
}

static const char *shells_of(const struct cards *cards)
{
	struct words shells = { 0 };

	list_each (card, cards)
		list_add(&shells,
			 format("the card %s has the shell %s", card->id,
				with_interfaces(
					card->shell,
					&((const struct shell *)card->details)->interfaces)));
	return text_join(&shells, ", and ");
}

static int open_named(const json_t *request, const json_t *file)
{
	const char *host_path = json_text_at(file, "host_path"), *path = json_text_at(file, "path");
	auto_close int image = host_path ? -1 : request_image(request);

	if (host_path)
		return open(host_path, READ_FLAGS);
	return path && image >= 0 ? root_open(image, path, READ_FLAGS) : (errno = ENOENT, -1);
}

/* Returns false for an xclbin that cannot be read or was built for emulation. */
static bool read_for_card(const json_t *request, const json_t *file, struct xclbin *xclbin)
{
	auto_close int fd = open_named(request, file);
	struct error ignored;

	return fd >= 0 && xclbin_read(fd, xclbin, &ignored) == 0 && !xclbin->emulation;
}

void fit_prefer(const json_t *request, struct cards *cards)
{
	const json_t *file, *files = json_object_get(request, "files");
	size_t index, front = 0;

	files = json_array_size(files) ? files : json_object_get(request, "script_files");
	json_array_foreach (files, index, file) {
		struct xclbin xclbin;

		if (!read_for_card(request, file, &xclbin))
			continue;
		for (size_t i = front; i < cards->count; i++) {
			struct card card = cards->items[i];

			if (fit_of(&xclbin, &card) < SAME_BOARD)
				continue;
			memmove(&cards->items[front + 1], &cards->items[front],
				(i - front) * sizeof card);
			cards->items[front++] = card;
		}
	}
	for (size_t i = front; front && i < cards->count; i++)
		cards->items[i].unsuitable = true;
}

struct named_xclbin {
	const char *name;
	struct xclbin contents;
};

struct named_xclbins LIST_OF(struct named_xclbin);

static int read_named(const json_t *request, struct named_xclbins *named, struct error *err)
{
	const json_t *file;
	size_t index;

	*named = (struct named_xclbins){ 0 };
	json_array_foreach (json_object_get(request, "files"), index, file) {
		struct named_xclbin xclbin = { .name = json_text_at(file, "name") };
		bool required = json_is_true(json_object_get(file, "required"));

		if (!xclbin.name || !(required || text_matches(xclbin.name, XCLBIN_NAMES)))
			continue;

		auto_close int fd = open_named(request, file);

		/* A missing xclbin that the command names may be the command's output. */
		if (fd < 0 && required)
			return fail_errno(err, "--xclbin %s", xclbin.name);
		if (fd < 0)
			continue;
		if (xclbin_read(fd, &xclbin.contents, err) < 0)
			return fail_within(err, "%s", xclbin.name);
		list_add(named, xclbin);
	}
	return 0;
}

int fit_needs(const json_t *request, json_t *answer, struct error *err)
{
	const char *model = json_text_at(request, "model"),
		   *requested = model ? board_in(model) : NULL;
	struct named_xclbins named;

	if (read_named(request, &named, err) < 0)
		return -1;
	json_object_set_new(answer, "model", json_from_text(requested));
	list_each (xclbin, &named) {
		const char *board = board_in(xclbin->contents.platform);
		bool needs_card = !xclbin->contents.emulation;

		if (needs_card && board && requested && !equal(board, requested))
			return fail(err,
				    "%s was built for %s, and the job asks for a %s; build it for "
				    "that board, or ask for a %s",
				    xclbin->name, xclbin->contents.platform, model, board);
		answer_add(answer, "needs",
			   json_pack("{so sb so}", "file", json_from_text(xclbin->name), "device",
				     needs_card, "model", json_from_text(board)));
	}
	return 0;
}

const char *fit_emulation(const json_t *request)
{
	struct named_xclbins named;
	struct error ignored;

	return read_named(request, &named, &ignored) == 0 && named.count
		       ? named.items[0].contents.emulation
		       : NULL;
}

static int check_named(const char *name, struct xclbin xclbin, const struct cards *cards,
		       json_t *answer, struct error *err)
{
	const char *mismatch =
		format("%s was built for %s, and %s", name,
		       with_interfaces(xclbin.platform, &xclbin.interfaces), shells_of(cards));
	enum fit fit = best_fit(&xclbin, cards);

	if (xclbin.emulation)
		answer_warn(answer, format("%s was built for emulation, and no card can load it; "
					   "build it with -t hw, or emulate it with --fpgas none",
					   name));
	else if (fit == MISFIT)
		return fail(err, "%s; build it for that shell, or ask for another card", mismatch);
	else if (fit == OTHER_BOARD)
		answer_warn(answer,
			    format("%s; it may not load, but there is no interface UUID to tell by",
				   mismatch));
	return 0;
}

static void check_directory(const char *directory, const struct cards *cards, json_t *answer)
{
	auto_closedir DIR *listing = directory ? directory_open(AT_FDCWD, directory) : NULL;
	struct words misfits = { 0 };
	size_t entries = 0;

	for (const struct dirent *entry;
	     listing && entries++ < ENTRIES_MAX && (entry = directory_next(listing));) {
		if (!text_matches(entry->d_name, XCLBIN_NAMES))
			continue;

		auto_close int fd = openat(dirfd(listing), entry->d_name, READ_FLAGS);
		struct xclbin xclbin;
		struct error err;

		if (xclbin_read(fd, &xclbin, &err) < 0)
			list_add(&misfits, format("%s (%s)", entry->d_name, err.text));
		else if (xclbin.emulation || best_fit(&xclbin, cards) < SAME_BOARD)
			list_add(&misfits,
				 format("%s (for %s)", entry->d_name,
					xclbin.emulation ? "emulation"
							 : with_interfaces(xclbin.platform,
									   &(struct words){ 0 })));
		else
			return;
	}
	words_sort(&misfits);
	if (misfits.count)
		answer_warn(answer,
			    format("no xclbin in the working directory fits: %s, and there is %s",
				   shells_of(cards), text_join(&misfits, ", ")));
}

/* A script may choose among xclbins, so one fit is enough. Returns whether the script names any. */
static bool check_scripts(const json_t *request, const struct cards *cards, json_t *answer)
{
	const char *misfit = NULL;
	const json_t *file;
	size_t index;

	json_array_foreach (json_object_get(request, "script_files"), index, file) {
		struct xclbin xclbin;

		if (!read_for_card(request, file, &xclbin))
			continue;
		if (best_fit(&xclbin, cards) >= SAME_BOARD)
			return true;
		misfit = format("%s, which was built for %s", json_text_at(file, "name"),
				with_interfaces(xclbin.platform, &xclbin.interfaces));
	}
	if (misfit)
		answer_warn(answer, format("the job's script names %s, and %s; build it for that "
					   "shell, or ask for another card",
					   misfit, shells_of(cards)));
	return misfit;
}

int fit_check(const json_t *request, const struct cards *cards, bool *any_named, json_t *answer,
	      struct error *err)
{
	struct named_xclbins named;

	if (read_named(request, &named, err) < 0)
		return -1;
	list_each (xclbin, &named)
		if (check_named(xclbin->name, xclbin->contents, cards, answer, err) < 0)
			return -1;
	*any_named = named.count;
	if (!*any_named && !check_scripts(request, cards, answer))
		check_directory(json_text_at(request, "directory"), cards, answer);
	return 0;
}
