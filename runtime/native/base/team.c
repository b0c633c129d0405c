#include "team.h"

enum { LOOKS_BEFORE_A_NAP = 20000 };

typedef struct Offer {
    void (*work)(void *context, size_t thread);
    void *context;
    size_t threads, taken;
    size_t at_work; // helpers that have yet to return
    struct Offer *next;
} Offer;

static Offer *open_offer(const Team *team) {
    Offer *offer = team->offers;
    while (offer && offer->taken == offer->threads) offer = offer->next;
    return offer;
}

static void help(void *context) {
    Team *team = context;
    const System *system = team->system;
    system->lock(team->monitor);
    while (!team->is_closing) {
        Offer *offer = open_offer(team);
        if (!offer) {
            system->wait(team->monitor);
            continue;
        }
        size_t thread = offer->taken++;
        __atomic_fetch_add(&offer->at_work, 1, __ATOMIC_RELAXED);
        system->unlock(team->monitor);
        offer->work(offer->context, thread);
        __atomic_fetch_sub(&offer->at_work, 1, __ATOMIC_RELEASE);
        system->lock(team->monitor);
    }
    system->unlock(team->monitor);
}

static void post(Team *team, Offer *offer) {
    const System *system = team->system;
    system->lock(team->monitor);
    offer->next = team->offers;
    team->offers = offer;
    for (size_t helper = 0; helper + 1 < offer->threads; helper++) {
        if (helper < team->count) {
            system->wake_one(team->monitor);
            continue;
        }
        Thread *started = system->start(help, team);
        if (!started) break; // the system has no more threads to give
        team->helpers[team->count++] = started;
    }
    system->unlock(team->monitor);
}

static void withdraw(Team *team, const Offer *offer) {
    team->system->lock(team->monitor);
    Offer **link = &team->offers;
    while (*link != offer) link = &(*link)->next;
    *link = offer->next;
    team->system->unlock(team->monitor);
    // Helpers mostly end within microseconds of this thread, which is less than a sleep takes.
    for (size_t looks = 0; __atomic_load_n(&offer->at_work, __ATOMIC_ACQUIRE); looks++) {
        if (looks > LOOKS_BEFORE_A_NAP) team->system->nap();
    }
}

void share(Team *team, size_t threads, void (*work)(void *context, size_t thread), void *context) {
    Offer offer = {work, context, lesser(threads, MOST_HELPERS + 1), .taken = 1};
    if (threads > 1) post(team, &offer);
    work(context, 0);
    if (threads > 1) withdraw(team, &offer);
}

void close_team(Team *team) {
    if (!team->monitor) return;
    const System *system = team->system;
    system->lock(team->monitor);
    team->is_closing = true;
    for (size_t helper = 0; helper < team->count; helper++) system->wake_one(team->monitor);
    system->unlock(team->monitor);
    for (size_t helper = 0; helper < team->count; helper++) system->join(team->helpers[helper]);
    system->free_monitor(team->monitor);
}
