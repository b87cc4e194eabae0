#include "agent/host/top/terminal.h"

#include <curses.h>
#include <locale.h>
#include <stdlib.h>
#include <wchar.h>

#include "decode/base/bytes.h"
#include "decode/base/utf8.h"

/* The title, the summary and the heading are above the list, and the keys below. */
enum { FIRST_ROW = LISTING_SUMMARY_LINES + 2, ESCAPE = 27, DELETE = 127, ESCAPE_MS = 25 };
enum { COLOUR_OF_LOSS = 1 };

static const char key_help[] =
	"q quit  Enter open  Space pause  p pid  c cpu  w window  s sort  l loss  z zero";

int screen_open(struct screen *screen, struct model *model, struct listing *listing,
		const struct query *query, struct error *error)
{
	*screen = (struct screen){ .keyboard = fopen("/dev/tty", "re"),
				   .model = model,
				   .listing = listing,
				   .query = *query };
	if (!screen->keyboard)
		return fail(error, "there is no terminal to read keys from; give --plain");
	setlocale(LC_CTYPE, "");
	screen->terminal = newterm(NULL, stdout, screen->keyboard);
	if (!screen->terminal) {
		fclose(screen->keyboard);
		return fail(error, "the terminal's type is unknown; set TERM, or give --plain");
	}
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_MS);
	if (has_colors() && start_color() == OK && use_default_colors() == OK)
		init_pair(COLOUR_OF_LOSS, COLOR_RED, -1);
	return 0;
}

void screen_close(struct screen *screen)
{
	endwin();
	delscreen(screen->terminal);
	fclose(screen->keyboard);
}

/* Fills the row, cutting the text at the edge. What this locale cannot show becomes "?". */
static void draw_row(int row, const char *text, chtype style)
{
	int column = 0;

	if (move(row, 0) == ERR)
		return;
	attrset((int)style);
	while (*text) {
		const char *start = text;
		uint32_t code = utf8_next(&text);
		int width = utf8_is_control(code) ? -1 : wcwidth((wchar_t)code);

		column += abs(width);
		if (column > COLS)
			break;
		addnstr(width < 0 ? "?" : start, width < 0 ? 1 : (int)(text - start));
	}
	for (; column < COLS; column++)
		addch(' ');
}

static size_t list_rows(void)
{
	return LINES > FIRST_ROW + 1 ? (size_t)(LINES - FIRST_ROW - 1) : 1;
}

static void draw(struct screen *screen, const char *title)
{
	const struct listing *listing = screen->listing;
	struct place *place = &screen->place;
	char text[LISTING_LINE_BYTES];

	place->first = place->cursor <= list_rows() ? 1 : min_size(place->first, place->cursor);
	if (place->cursor >= place->first + list_rows())
		place->first = place->cursor + 1 - list_rows();
	erase();
	snprintf(text, sizeof(text), "%s%s", screen->model->is_paused ? "PAUSED  " : "", title);
	draw_row(0, text, A_BOLD);
	draw_row(1, listing->summary[0], A_NORMAL);
	draw_row(2, listing->summary[1], listing->has_loss ? COLOR_PAIR(COLOUR_OF_LOSS) : A_NORMAL);
	draw_row(FIRST_ROW - 1, listing->lines[0].text, A_BOLD | A_UNDERLINE);
	for (size_t row = 0, at = place->first; row < list_rows() && at < listing->count;
	     row++, at++)
		draw_row(FIRST_ROW + (int)row, listing->lines[at].text,
			 (at == place->cursor ? A_REVERSE : A_NORMAL) |
				 (listing->lines[at].kind == LINE_OF_HEADING ? A_BOLD : A_NORMAL));
	if (LINES > FIRST_ROW + 1)
		draw_row(LINES - 1, key_help, A_DIM);
	refresh();
}

static bool is_stop(const struct listing *listing, size_t at)
{
	return listing->lines[at].kind != LINE_OF_HEADING && listing->lines[at].text[0];
}

static void move_cursor(struct screen *screen, bool is_down, size_t steps)
{
	for (size_t at = screen->place.cursor;
	     steps && (is_down ? at + 1 < screen->listing->count : at > 1);) {
		at = is_down ? at + 1 : at - 1;
		if (is_stop(screen->listing, at)) {
			screen->place.cursor = at;
			steps--;
		}
	}
}

static void rebuild(struct screen *screen)
{
	struct place *place = &screen->place;

	screen->query.page = place->page;
	screen->query.function = place->function;
	listing_build(screen->listing, screen->model, &screen->query);
	screen->model->has_changed = false;
	place->cursor = min_size(place->cursor, screen->listing->count - 1);
	if (!is_stop(screen->listing, place->cursor))
		move_cursor(screen, true, 1);
}

/* Once the user has moved it, the cursor stays with its row as new counts change the order. */
static void refresh_counts(struct screen *screen)
{
	const struct listing *listing = screen->listing;
	struct listing_line chosen = listing->lines[screen->place.cursor];
	size_t before = screen->place.cursor;

	rebuild(screen);
	if (before <= 1 || chosen.kind < LINE_OF_FUNCTION ||
	    listing->lines[screen->place.cursor].id == chosen.id)
		return;
	for (size_t at = 1; at < listing->count; at++)
		if (listing->lines[at].kind == chosen.kind && listing->lines[at].id == chosen.id)
			screen->place.cursor = at;
}

static void go_to(struct screen *screen, enum page page, uint64_t function)
{
	/* The first place is kept for good, so that going back always ends at the functions. */
	if (screen->depth < SCREEN_MAX_HISTORY && screen->place.page <= PAGE_FUNCTION)
		screen->history[screen->depth++] = screen->place;
	screen->place = (struct place){ .page = page, .function = function };
}

static void go_back(struct screen *screen)
{
	if (screen->depth)
		screen->place = screen->history[--screen->depth];
}

static void choose(struct screen *screen)
{
	const struct listing_line *line = &screen->listing->lines[screen->place.cursor];
	struct owner_filter *owner = &screen->query.owner;

	if (line->kind == LINE_OF_FUNCTION) {
		go_to(screen, PAGE_FUNCTION, line->id);
	} else if (line->kind > LINE_OF_FUNCTION) {
		*(line->kind == LINE_OF_CPU ? &owner->cpu : &owner->pid) = line->id;
		go_back(screen);
	}
}

/* Returns whether the key was one that only moves the cursor. */
static bool take_motion(struct screen *screen, int key)
{
	if (key == KEY_DOWN || key == 'j' || key == KEY_UP || key == 'k')
		move_cursor(screen, key == KEY_DOWN || key == 'j', 1);
	else if (key == KEY_NPAGE || key == KEY_PPAGE)
		move_cursor(screen, key == KEY_NPAGE, list_rows());
	else if (key == KEY_END || key == KEY_HOME)
		move_cursor(screen, key == KEY_END, LISTING_MAX_LINES);
	else
		return false;
	return true;
}

static void take_command(struct screen *screen, int key)
{
	struct query *query = &screen->query;

	if (key == '\n' || key == KEY_ENTER || key == KEY_RIGHT)
		choose(screen);
	else if (key == ESCAPE || key == KEY_LEFT || key == KEY_BACKSPACE || key == DELETE)
		go_back(screen);
	else if (key == 'p')
		go_to(screen, PAGE_PROCESSES, 0);
	else if (key == 'c')
		go_to(screen, PAGE_CPUS, 0);
	else if (key == 'l')
		go_to(screen, PAGE_LOSS, 0);
	else if (key == 'w')
		query->period = query->period == PERIOD_ALL ? PERIOD_LAST : PERIOD_ALL;
	else if (key == 's')
		query->sorts_by_total = !query->sorts_by_total;
	else if (key == 'z')
		model_clear(screen->model);
	else if (key == ' ')
		model_set_paused(screen->model, !screen->model->is_paused);
	rebuild(screen);
}

bool screen_update(struct screen *screen, const char *title)
{
	if (screen->model->has_changed)
		refresh_counts(screen);
	for (int key; (key = getch()) != ERR;) {
		if (key == 'q')
			return false;
		if (!take_motion(screen, key))
			take_command(screen, key);
	}
	draw(screen, title);
	return true;
}
