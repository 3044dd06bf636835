/* The description of a device that all hooks share, and the choice of devices for a job. */
#pragma once

#include "runtime/base/json.h"

struct card {
	const char *id;
	const char *uuid; /* or NULL */
	const char *model;
	struct words models; /* other names of the model */
	/* The card's own device nodes. The first decides whether the card is granted. */
	struct words nodes;
	struct words management_nodes;
	const char *shell, *driver;
	uint64_t memory_bytes;
	const char *problem; /* a problem other than access to its nodes */
	bool unsuitable;     /* the job's files were built for other cards */
	const void *details; /* private to the hook */
};

struct cards LIST_OF(struct card);

/* The job's cards in the order of their numbers in the job, and why the rest are left out. */
struct allotment {
	struct cards cards;
	const char *reason;
	bool on_request;
};

/* Returns the cards whose nodes are granted to the job. */
struct cards cards_granted(const struct cards *all);
const struct card *cards_find(const struct cards *cards, const char *id);
/* Finds the cards that an inject or test request names, in the request's order. */
int cards_requested(const struct cards *all, const json_t *request, struct cards *chosen,
		    struct error *err);

/*
 * Narrows the allotment by a variable such as CUDA_VISIBLE_DEVICES, whose entries are indices, ids
 * or UUID prefixes. Unlike a vendor's runtime, this fails on a bad entry instead of skipping it.
 */
int allotment_narrow(struct allotment *allotment, const char *name, const char *value,
		     struct error *err);
/*
 * For a kind of device that schedulers name in no variable, so only the cgroup or a pod's /dev
 * shows the job's cards.
 */
struct allotment allotment_by_nodes(const struct cards *all, const json_t *request);

/* For GPUs when no variable names the job's. A Slurm job then has none, but a PBS job may. */
struct allotment allotment_unnamed(const struct cards *all, const json_t *request);
/* Numbers the chosen cards from 0 in the order of all, and lists them in chosen order: "1,0". */
const char *cards_indices(const struct cards *all, const struct cards *chosen);

/* Fills in the answer to list. common is NULL, or a node that every card needs besides its own. */
void cards_answer(const struct cards *all, const struct allotment *allotment, const char *common,
		  json_t *answer);
