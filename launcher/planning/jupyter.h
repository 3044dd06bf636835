/* The command line and the token of a Jupyter server in a job. */
#pragma once

#include "launcher/request/request.h"

/* This file takes the token from the variable, so that no command line holds it. */
#define JUPYTER_CONFIG "share/berth/jupyter/config.py"
#define JUPYTER_TOKEN_VARIABLE "BERTH_JUPYTER_TOKEN"
/* The best comes first. */
#define JUPYTER_PROGRAMS "jupyter-lab jupyter-notebook jupyter-nbclassic"
#define JUPYTER_LOOPBACK "127.0.0.1"

struct jupyter {
	const char *address;  /* where it listens; NULL until that is decided */
	unsigned port;	      /* 0 until that is decided */
	struct words options; /* the user's other options for Jupyter */
	const char *token;
};

/* Reads Jupyter's options from the request's command, and makes a new token. */
int jupyter_prepare(const struct request *request, struct jupyter *jupyter, struct error *err);
/* Returns all the options for Jupyter. config is the path of JUPYTER_CONFIG in the job. */
struct words jupyter_options(const struct jupyter *jupyter, const char *config);
/* Returns the programs to choose from, each with the options. */
struct commands jupyter_choices(const struct words *options);
/*
 * Prints how to reach the server, with its token, on standard output. If that is a file, it is
 * first closed to other users. Each tunnel is a command that makes the local port lead to the
 * server.
 */
void jupyter_announce(const char *place, const struct words *tunnels, unsigned local_port,
		      const char *token);
