/* HOST:PORT, unix:PATH or "default", for agents and their clients alike. */
#ifndef AGENT_NET_ADDRESS_H
#define AGENT_NET_ADDRESS_H

#include <stdbool.h>
#include <sys/socket.h>

#include "decode/base/error.h"

struct address {
	struct sockaddr_storage socket;
	socklen_t size;
	const char *text;
};

/* Whether an argument that could also be a file's name is an address. */
bool address_is_one(const char *text);

/* May look a name up, and so block. ":PORT" and a bare port mean loopback. */
int address_resolve(struct address *address, const char *text, struct error *error);

/* Whether only this machine can reach the address. */
bool address_is_local(const struct address *address);

/* Whether `wide` is 0.0.0.0 with the port of `narrow`, an IPv4 address that it so includes. */
bool address_includes(const struct address *wide, const struct address *narrow);

/*
 * Returns a listening socket, or -1. A Unix socket is for its owner only, and replaces a socket
 * that was left behind, though never a socket in use or any other file. Port 0 is replaced by the
 * port that the kernel chose.
 */
int address_listen(struct address *address, struct error *error);

/* Removes a Unix socket's file. */
void address_unlink(const struct address *address);

/* Returns a non-blocking socket that has started to connect, or -1 with errno set. */
int address_connect(const struct address *address);

/* Returns the address in numbers, as bound: in `text`, or as the address's own text. */
const char *address_describe(const struct address *address, char *text, size_t size);

#endif
