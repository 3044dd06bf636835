/* What every hook knows of its devices, and which of them a job may use. */
#pragma once

#include "runtime/base/json.h"

struct card {
	const char *id;
	const char *uuid; /* or NULL */
	const char *model;
	struct words models; /* its other names */
	struct words nodes;  /* its own; the first decides whether it is granted */
	struct words management_nodes;
	const char *shell, *driver;
	uint64_t memory_bytes;
	const char *problem; /* beyond what its nodes say */
	bool unsuitable;     /* the job's files are for other cards */
	const void *details; /* the hook's own */
};

struct cards LIST_OF(struct card);

/* The job's cards, in the order in which it should number them, and why the others are not. */
struct allotment {
	struct cards cards;
	const char *reason;
	bool on_request;
};

/* Those whose nodes are granted. */
struct cards cards_granted(const struct cards *all);
const struct card *cards_find(const struct cards *cards, const char *id);
/* Those that an inject or test request names, in its order. */
int cards_requested(const struct cards *all, const json_t *request, struct cards *chosen,
		    struct error *err);

/*
 * Narrows the allotment by a variable such as CUDA_VISIBLE_DEVICES, whose entries are indices,
 * ids, or the starts of UUIDs. Unlike a vendor's runtime, it does not pass over a bad one.
 */
int allotment_narrow(struct allotment *allotment, const char *name, const char *value,
		     struct error *err);
/* For a kind that schedulers name in no variable: only their cgroup or a pod's /dev can tell. */
struct allotment allotment_by_nodes(const struct cards *all, const json_t *request);

/* For GPUs, when no variable names the job's. Slurm then gave it none, but PBS may have. */
struct allotment allotment_unnamed(const struct cards *all, const json_t *request);
/* The index of each chosen card among the chosen, counted in the order of all: "0,1". */
const char *cards_indices(const struct cards *all, const struct cards *chosen);

/* The answer to list. common, if not NULL, is a node that every card needs beside its own. */
void cards_answer(const struct cards *all, const struct allotment *allotment, const char *common,
		  json_t *answer);
