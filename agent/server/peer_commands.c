#include "agent/server/peer_commands.h"

#include "agent/compact/frame.h"
#include "agent/output/json.h"
#include "agent/protocol/message.h"
#include "agent/protocol/request.h"

enum { RESENT_BYTES_PER_MS = 4096 }; /* of history, for all clients together */

/* Samples are made once for all, at the shortest period that anyone wants. */
void peer_set_sample_period(struct peer *peer, uint32_t period)
{
	struct feed *feed = peer->peers->feed;
	uint32_t shortest = 0;

	if (period && !peer->sample_period)
		feed_subscribe(feed, &peer->samples, CHANNEL_SAMPLES, 0, peer->is_lossless);
	else if (!period)
		feed_unsubscribe(feed, &peer->samples);
	peer->sample_period = period;
	for (const struct peer *at = peer->peers->first; at; at = at->next)
		if (at->sample_period && (!shortest || at->sample_period < shortest))
			shortest = at->sample_period;
	feed->requests.sample_period = shortest;
}

size_t peer_write_error(char buffer[REPLY_BYTES], const char *message)
{
	struct json json = json_start(buffer, REPLY_BYTES - 1, NULL);
	char text[REPLY_BYTES / 3];

	snprintf(text, sizeof(text), "%s", message);
	json_open_message(&json, "error");
	json_string(&json, "message", text);
	message_end(&json);
	buffer[json.used] = '\0';
	return json.used;
}

void peer_ping(struct peer *peer)
{
	struct json json = json_start(peer->reply, REPLY_BYTES - 1, NULL);

	json_open_message(&json, "ping");
	message_end(&json);
	peer->reply[json.used] = '\0';
}

void peer_complain(struct peer *peer, const char *message, bool is_fatal)
{
	peer_write_error(peer->reply, message);
	if (is_fatal)
		peer_set_state(peer, PEER_LEAVING);
}

static void ask_for_form(const struct peer *peer)
{
	if (peer->channel == CHANNEL_DETAIL)
		peer->peers->feed->detail_forms |= tailor_form(&peer->tailor);
}

void peer_subscribe(struct peer *peer)
{
	struct feed *feed = peer->peers->feed;

	if (peer->state == PEER_SUBSCRIBED)
		feed_unsubscribe(feed, &peer->stream);
	ask_for_form(peer);
	feed_subscribe(feed, &peer->stream, peer->channel, peer->first_window, peer->is_lossless);
	allowance_spend(&peer->peers->resends,
			feed_backlog(feed, &peer->stream) / RESENT_BYTES_PER_MS);
	peer->wants_subscription = false;
	peer_set_state(peer, PEER_SUBSCRIBED);
	requests_start(&feed->requests);
}

/* Whoever reads any version of the compact form also reads plain lines. */
static void start_compacting(struct peer *peer, uint64_t version)
{
	if (version != COMPACT_VERSION || tailor_form(&peer->tailor) == FORM_COMPACT)
		return;
	peer->owes_announcement = tailor_make_compact(&peer->tailor);
	if (peer->state == PEER_SUBSCRIBED)
		ask_for_form(peer);
}

/*
 * A client that holds a mark may sleep for as long as its test runs, so it gets no stream to fall
 * behind in.
 */
static void start_holding(struct peer *peer)
{
	peer_set_sample_period(peer, 0);
	feed_unsubscribe(peer->peers->feed, &peer->stream);
	peer->wants_subscription = false;
	peer_set_state(peer, PEER_HOLDING);
	requests_start(&peer->peers->feed->requests);
}

static void take_mark(struct peer *peer, const struct request *request)
{
	struct peers *peers = peer->peers;
	bool ends_hold = request->type == REQUEST_UNMARK && peer->state == PEER_HOLDING;
	struct command_end ended = { 0 };

	if (request->type == REQUEST_UNMARK && *request->text)
		ended = (struct command_end){ COMMAND_EXITED, (uint8_t)request->number };
	if (!ends_hold && !requests_have_room_for_mark(&peers->feed->requests)) {
		peer_complain(peer, "too many marks are waiting", false);
		return;
	}
	if (request->type == REQUEST_HOLD)
		start_holding(peer);
	/* Any other client sees its mark take effect in the stream. */
	if (!peer_is_served(peer))
		peer_subscribe(peer);
	if (request->type == REQUEST_HOLD)
		marks_hold(&peers->marks, &peer->scope, request->text);
	else if (ends_hold)
		marks_release(&peers->marks, &peer->scope);
	else
		marks_set(&peers->marks, request->text);
	peer->mark_ticket =
		requests_add_mark(&peers->feed->requests, marks_label(&peers->marks), ended);
	peer->awaits_mark = peer->state == PEER_HOLDING;
}

void peer_confirm_mark(struct peer *peer)
{
	struct peers *peers = peer->peers;
	struct json json = json_start(peer->reply, sizeof(peer->reply) - 1, NULL);

	if (!peer->awaits_mark || peer->reply[0] ||
	    (int)(peers->feed->requests.marks_applied - peer->mark_ticket) < 0)
		return;
	peer->awaits_mark = false;
	json_open_message(&json, "marked");
	json_number(&json, "window", feed_open_window(peers->feed));
	message_end(&json);
	peer->reply[json.used] = '\0';
}

/* Returns whether the peer's subscription must be made again. */
static bool obey(struct peer *peer, const struct request *request)
{
	struct peers *peers = peer->peers;
	unsigned features = peers->feed->hello.features;

	if (peer->state == PEER_HOLDING && request->type != REQUEST_HOLD &&
	    request->type != REQUEST_UNMARK && request->type != REQUEST_NONE) {
		peer_complain(peer, "after hold, a connection takes only hold and unmark", false);
		return false;
	}
	switch (request->type) {
	case REQUEST_SUMMARY:
	case REQUEST_DETAIL:
		peer->channel = request->type == REQUEST_DETAIL ? CHANNEL_DETAIL : CHANNEL_SUMMARY;
		return true;
	case REQUEST_LOSSLESS:
		peer->is_lossless = true;
		return true;
	case REQUEST_RESUME:
		peer->first_window = request->number;
		return true;
	case REQUEST_COMPACT:
		start_compacting(peer, request->number);
		return false;
	case REQUEST_SAMPLES:
		if (features & FEATURE_SAMPLES)
			peer_set_sample_period(peer, (uint32_t)request->number);
		else
			peer_complain(peer, "samples need CONFIG_SAMPLES", false);
		return false;
	case REQUEST_TRIGGER:
		if (peer->state != PEER_SUBSCRIBED)
			peer_subscribe(peer);
		if (features & FEATURE_TRIGGERS)
			peers->feed->requests.wants_incident = true;
		else
			peer_complain(
				peer,
				"it keeps no trace for incidents; start it with --trigger request",
				false);
		return false;
	case REQUEST_MARK:
	case REQUEST_UNMARK:
	case REQUEST_HOLD:
		take_mark(peer, request);
		return false;
	default:
		return false;
	}
}

static bool take_line(struct peer *peer, char *line, void (*admit)(struct peer *peer))
{
	struct request request;
	struct error error;
	bool is_valid = !request_parse(&request, line, &error);

	if (peer->state == PEER_UNAUTHORISED) {
		if (is_valid && request.type == REQUEST_AUTH &&
		    token_matches(&peer->peers->access.token, request.text))
			admit(peer);
		else
			peer_complain(peer,
				      "the token is wrong or missing; give the agent's token with "
				      "--token-file",
				      true);
		return false;
	}
	if (!is_valid)
		peer_complain(peer, error.text, false);
	return is_valid && obey(peer, &request);
}

void peer_take_input(struct peer *peer, void (*admit)(struct peer *peer))
{
	uint64_t next_window = peer->first_window;
	bool has_chosen = false;
	char *line = peer->input, *end = peer->input + peer->received;

	for (char *newline;
	     peer->state != PEER_LEAVING && (newline = memchr(line, '\n', (size_t)(end - line)));
	     line = newline + 1) {
		*newline = '\0';
		has_chosen |= take_line(peer, line, admit);
	}
	peer->received = (size_t)(end - line);
	memmove(peer->input, line, peer->received);
	if (peer->received == sizeof(peer->input))
		peer_complain(peer, "the command line is too long", true);
	if (peer->state == PEER_LEAVING) {
		peer->received = 0;
	} else if (has_chosen && peer->state != PEER_HOLDING) {
		/* Without a new "resume", a change of channel carries on from where it was. */
		if (peer->state == PEER_SUBSCRIBED && next_window == peer->first_window)
			peer->first_window = 0;
		peer->wants_subscription = true;
	}
}
