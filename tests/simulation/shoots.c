#include "tests/simulation/shoots.h"

#include "handlers/objects/gardener.h"
#include "tests/simulation/cloud.h"
#include "tests/simulation/mcm.h"
#include "tests/simulation/trace.h"

#define PASS (3 * SECOND)

GPtrArray *shoots;

static void patch_shoot(const ModelShoot *shoot, const char *fields) {
    IN_SPACE(shoot->space);
    cluster_patch(CLUSTERS, here->name, document_new("{'spec':{'shoot':{%s}}}", fields), &GARDENER);
}

static void note_limits(ModelShoot *shoot) {
    bool enforces = !shoot->has_gone && g_str_equal(shoot->mode, "enforce");
    bool is_served = !shoot->has_gone && !g_str_equal(shoot->mode, "off");
    shoot->enforced_until = enforces ? NEVER : MIN(shoot->enforced_until, clock_now());
    shoot->served_until = is_served ? NEVER : MIN(shoot->served_until, clock_now());
    shoot->awake_until = shoot->is_hibernated ? MIN(shoot->awake_until, clock_now()) : NEVER;
}

static ModelShoot *add(Space *space, Server *server) {
    space->shoot = NEW(ModelShoot, space, server, .mode = "enforce");
    note_limits(space->shoot);
    g_ptr_array_add(shoots, space->shoot);
    IN_SPACE(space);
    cluster_write(
        CLUSTERS,
        document_new("{'metadata':{'name':'%s'},'spec':{'shoot':{'spec':{'provider':{'workers':[{}]}}}}}", space->name),
        false, &GARDENER);
    return space->shoot;
}

/* They have no providerID, so that they leave no record in the first shoot's namespace. */
static void add_machine(const char *name) {
    cluster_write(NODES,
                  document_new("{'metadata':{'name':'%s','labels':{'" LABEL_MACHINE_NAME "':'%s'}}}", name, name),
                  false, &MCM);
    cluster_write(MACHINES,
                  document_new("{'metadata':{'name':'%s','labels':{'node':'%s'}},"
                               "'spec':{'class':{'kind':'MachineClass','name':'general'}}}",
                               name, name),
                  false, &MCM);
    cluster_patch(MACHINES, name, document_new("{'status':{'currentStatus':{'phase':'Running'}}}"), &MCM);
}

ModelShoot *shoots_add(void) {
    g_autofree char *name = g_strdup_printf("shoot-%u", shoots->len);
    IN_SPACE(cluster_add_space(name));
    trace_event("%s comes", name);
    cluster_write(NAMESPACES, document_new("{'metadata':{'name':'%s'}}", name), false, &GARDENER);
    ModelShoot *shoot = add(here, NEW(Server, .longest_lag = 100 * MILLISECOND));
    shoot_edit_class(shoot);
    add_machine("woken");
    add_machine("preserved");
    return shoot;
}

void shoot_set_mode(ModelShoot *shoot, const char *mode) {
    IN_SPACE(shoot->space);
    trace_event("The mode of %s is %s", here->name, mode);
    shoot->mode = mode;
    note_limits(shoot);
    cluster_patch(NAMESPACES, here->name, document_new("{'metadata':{'labels':{'" LABEL_MODE "':'%s'}}}", mode),
                  &OPERATOR);
}

void shoot_set_hibernated(ModelShoot *shoot, bool is_hibernated) {
    trace_event("%s %s", shoot->space->name, is_hibernated ? "hibernates" : "wakes up");
    shoot->is_hibernated = is_hibernated;
    shoot->server->down_until = is_hibernated ? NEVER : 0;
    note_limits(shoot);
    patch_shoot(shoot, is_hibernated ? "'spec':{'hibernation':{'enabled':true}}" : "'spec':{'hibernation':null}");
    patch_shoot(shoot, is_hibernated ? "'status':{'hibernated':true}" : "'status':{'hibernated':false}");
}

void shoot_rotate_token(ModelShoot *shoot) {
    IN_SPACE(shoot->space);
    g_autofree char *token = g_strdup_printf(TOKEN_FORMAT, here->name, ++shoot->token);
    g_autofree char *encoded = g_base64_encode((const guchar *)token, strlen(token));
    cluster_patch(SECRETS, ACCESS_SECRET, document_new("{'data':{'token':'%s','bundle.crt':'Y2E='}}", encoded),
                  &GARDENER);
}

void shoot_revoke_tokens(ModelShoot *shoot) {
    trace_event("%s no longer takes our token", shoot->space->name);
    shoot->server->oldest_token = shoot->token + 1;
}

void shoot_set_migrating(ModelShoot *shoot, bool is_migrating) {
    patch_shoot(shoot,
                is_migrating ? "'status':{'lastOperation':{'type':'Migrate'}}" : "'status':{'lastOperation':null}");
}

/* gardenlet deletes the ManagedResources only once. */
void shoot_leave(ModelShoot *shoot, bool migrates) {
    IN_SPACE(shoot->space);
    trace_event("%s is %s", here->name, migrates ? "migrated away" : "deleted");
    shoot->leaving_since = clock_now();
    if (migrates)
        shoot_set_migrating(shoot, true);
    else
        patch_shoot(shoot, "'metadata':{'deletionTimestamp':'2026-01-01T00:00:00Z'}");
    cluster_delete(MANAGED_RESOURCES, KEEPER_NAME, &GARDENER);
}

static void remove_shoot(ModelShoot *shoot) {
    trace_event("%s has gone", here->name);
    shoot->has_gone = true;
    shoot->server->down_until = NEVER;
    note_limits(shoot);
    for (Collection collection = 0; collection < COLLECTION_COUNT; collection++)
        EACH_OF (const cJSON, object, cluster_list(collection))
            cluster_purge(collection, name_of(object), &GARDENER);
}

/* It checks a token only when its Secret has changed. */
static void manage_resources(ModelShoot *shoot) {
    const cJSON *access = cluster_get(SECRETS, ACCESS_SECRET), *resource = cluster_get(MANAGED_RESOURCES, KEEPER_NAME);
    const char *version = text_at(access, "metadata", "resourceVersion");
    if (access && !g_str_equal(version, shoot->access_version.text)) {
        g_strlcpy(shoot->access_version.text, version, sizeof shoot->access_version.text);
        g_autofree char *last = g_strdup_printf(TOKEN_FORMAT, here->name, shoot->token);
        g_autofree char *encoded = g_base64_encode((const guchar *)last, strlen(last));
        if (shoot->token < shoot->server->oldest_token || !g_str_equal(text_at(access, "data", "token"), encoded))
            shoot_rotate_token(shoot);
    }
    const cJSON *generation = at(resource, "metadata", "generation");
    if (resource && !cJSON_Compare(generation, at(resource, "status", "observedGeneration"), true))
        cluster_patch(MANAGED_RESOURCES, KEEPER_NAME,
                      document_new("{'status':{'observedGeneration':%d,'conditions':[{'type':'ResourcesApplied',"
                                   "'status':'True'}]}}",
                                   (int)generation->valuedouble),
                      &GARDENER);
}

static void pass(G_GNUC_UNUSED void *data) {
    clock_after(PASS, pass, NULL);
    EACH (ModelShoot, shoot, shoots) {
        IN_SPACE(shoot->space);
        if (!shoot->has_gone && shoot->leaving_since && !cluster_get(MANAGED_RESOURCES, KEEPER_NAME))
            remove_shoot(shoot);
        if (!shoot->has_gone && !shoot->is_hibernated)
            manage_resources(shoot);
    }
}

void shoots_start(void) {
    shoots = g_ptr_array_new();
    add(here, &target);
    pass(NULL);
}

void shoot_edit_class(ModelShoot *shoot) {
    IN_SPACE(shoot->space);
    cJSON *class = document_new("{'apiVersion':'" MCM_GROUP "/v1alpha1','kind':'MachineClass','provider':'Model',"
                                "'metadata':{'name':'general'},'providerSpec':{'revision':%d}}",
                                shoot->revision++);
    if (cluster_get(CLASSES, "general"))
        cluster_patch(CLASSES, "general", class, &GARDENER);
    else
        cluster_write(CLASSES, class, false, &GARDENER);
}

/* The fingerprint shows an edit that missed the webhook too, which the stamp does not until the loop has seen it. */
bool shoot_is_woken(const ModelShoot *shoot) {
    IN_SPACE(shoot->space);
    g_autofree char *name =
        g_strdup_printf("mcm-keeper-class-%s.%s",
                        annotation_of(cluster_get(MACHINES, "woken"), ANNOTATION_CLASS_FINGERPRINT), here->name);
    const cJSON *snapshot = cluster_get(CONFIG_MAPS, name);
    g_autofree char *text = snapshot ? cJSON_PrintUnformatted(snapshot) : NULL;
    g_autofree char *revision = g_strdup_printf("revision\\\":%d}", shoot->revision - 1);
    return text && strstr(text, revision);
}

void shoot_recover_machine(ModelShoot *shoot) {
    IN_SPACE(shoot->space);
    cluster_patch(NODES, "preserved", document_new("{'spec':{'unschedulable':true}}"), &MCM);
    cluster_patch(NODES, "preserved",
                  document_new("{'status':{'conditions':[{'type':'Preserved','status':'True','reason':'Failed'}]}}"),
                  &MCM);
    cluster_patch(
        MACHINES, "preserved",
        document_new("{'status':{'currentStatus':{'preserveExpiryTime':'%s'}}}", time_format(clock_wall() + HOUR).text),
        &MCM);
}

bool shoot_is_uncordoned(const ModelShoot *shoot) {
    IN_SPACE(shoot->space);
    return !is_cordoned(cluster_get(NODES, "preserved"));
}
