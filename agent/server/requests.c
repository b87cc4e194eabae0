#include "agent/server/requests.h"

#include <stdio.h>
#include <string.h>

void requests_init(struct requests *requests)
{
	*requests = (struct requests){ .lock = PTHREAD_MUTEX_INITIALIZER,
				       .may_start = PTHREAD_COND_INITIALIZER };
}

static void nudge(const struct requests *requests)
{
	if (requests->source && requests->source->ops->nudge)
		requests->source->ops->nudge(requests->source);
}

void requests_start(struct requests *requests)
{
	pthread_mutex_lock(&requests->lock);
	requests->is_started = true;
	pthread_cond_broadcast(&requests->may_start);
	pthread_mutex_unlock(&requests->lock);
}

void requests_stop(struct requests *requests)
{
	pthread_mutex_lock(&requests->lock);
	requests->is_stopping = true;
	pthread_cond_broadcast(&requests->may_start);
	pthread_mutex_unlock(&requests->lock);
	nudge(requests);
}

bool requests_await_start(struct requests *requests)
{
	pthread_mutex_lock(&requests->lock);
	while (!requests->is_started && !requests->is_stopping)
		pthread_cond_wait(&requests->may_start, &requests->lock);
	pthread_mutex_unlock(&requests->lock);
	return !requests->is_stopping;
}

void requests_rest(struct requests *requests)
{
	requests->is_started = false;
}

void requests_refuse(struct requests *requests, const struct error *reason)
{
	pthread_mutex_lock(&requests->lock);
	requests->refusal = *reason;
	requests->is_started = false;
	pthread_mutex_unlock(&requests->lock);
}

bool requests_take_refusal(struct requests *requests, struct error *reason)
{
	pthread_mutex_lock(&requests->lock);

	bool has_one = requests->refusal.text[0];

	if (has_one)
		*reason = requests->refusal;
	requests->refusal.text[0] = '\0';
	pthread_mutex_unlock(&requests->lock);
	return has_one;
}

bool requests_have_room_for_mark(struct requests *requests)
{
	pthread_mutex_lock(&requests->lock);

	bool has_room = requests->mark_count < MAX_WAITING_MARKS;

	pthread_mutex_unlock(&requests->lock);
	return has_room;
}

unsigned requests_add_mark(struct requests *requests, const char *label, struct command_end ended)
{
	pthread_mutex_lock(&requests->lock);
	if (requests->mark_count < MAX_WAITING_MARKS) {
		requests->marks[requests->mark_count++].ended = ended;
		requests->marks_requested++;
	}

	struct mark_request *newest = &requests->marks[requests->mark_count - 1];
	unsigned ticket = requests->marks_requested;

	snprintf(newest->label, sizeof(newest->label), "%s", label);
	command_end_add(&newest->ended, ended);
	pthread_mutex_unlock(&requests->lock);
	nudge(requests);
	return ticket;
}

bool requests_take_mark(struct requests *requests, struct mark_request *mark)
{
	pthread_mutex_lock(&requests->lock);

	bool has_one = requests->mark_count;

	if (has_one) {
		*mark = requests->marks[0];
		memmove(requests->marks, requests->marks + 1,
			--requests->mark_count * sizeof(requests->marks[0]));
	}
	pthread_mutex_unlock(&requests->lock);
	return has_one;
}
