/* The whole table of when a Machine carries its class's content. */
#include "handlers/machine/carry.h"

#include "tests/unit/deletion/world.h"

typedef enum { CLASS_LASTS, CLASS_PENDING, CLASS_UNSAVED, CLASS_DELETING, CLASS_GONE, CLASSES } Class;
typedef enum { NODE_STAYS, NODE_IS_REPLACED, NODE_UNKNOWN, NODES } NodeFate;

static bool row_holds(size_t *digits) {
    World world = world_new();
    Machine *machine = &world.machine;
    Class class = (Class)unit_digit(digits, CLASSES);
    NodeFate node = (NodeFate)unit_digit(digits, NODES);
    size_t load = unit_digit(digits, 3); /* nothing, something forged, or the content */
    machine->has_content = load > 0;
    machine->carries_content = load == 2;
    machine->paused = unit_digit(digits, 2);
    machine->meta.deleted_at = unit_digit(digits, 2) ? NOW : 0;
    world.class.meta.deleted_at = class == CLASS_DELETING ? NOW : 0;
    world.node.is_being_replaced = node == NODE_IS_REPLACED;
    PublishedRevision published = {.class = class == CLASS_PENDING || class == CLASS_GONE ? NULL : &world.class,
                                   .is_unsaved = class == CLASS_UNSAVED};
    Carry carry = carry_judge(&(CarryFacts){machine, class == CLASS_GONE ? NULL : &world.class, &published,
                                            node == NODE_UNKNOWN ? NULL : &world.node, node == NODE_UNKNOWN});

    bool is_needed = class >= CLASS_UNSAVED || node == NODE_IS_REPLACED;
    if (machine->paused || machine->meta.deleted_at || (is_needed && machine->carries_content))
        return carry == CARRY_AS_IT_IS;
    if (is_needed)
        return carry == (class == CLASS_UNSAVED ? CARRY_NOW : CARRY_IF_MCM_LIVES);
    return carry == (load && class == CLASS_LASTS && node == NODE_STAYS ? CARRY_NO_MORE : CARRY_AS_IT_IS);
}

TEST(content_is_carried_while_it_is_needed_and_dropped_only_when_it_is_known_not_to_be) { unit_table(row_holds, 180); }
