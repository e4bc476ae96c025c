/* Why an object is in its state. The names appear in Events, logs, metrics, `explain` and the runbook. */
#pragma once

#include <stdbool.h>

typedef enum {
    TONE_QUIET,   /* no Event */
    TONE_NEWS,    /* one Event */
    TONE_ACTION,  /* an Event for each write */
    TONE_CAUTION, /* one warning Event, though nothing is held up */
    TONE_WAIT,    /* one Event once it has lasted 10 s; it ends by itself */
    TONE_HOLD,    /* one warning Event; it may need an operator */
    TONE_FINDING, /* no Event: only a diagnosis gives it. It needs an operator */
} Tone;

#define REASONS(X)                                                                                                     \
    X(SETTLED, "Settled", TONE_QUIET)                                                                                  \
    X(STAMPED, "Stamped", TONE_QUIET)                                                                                  \
    X(FIELDS_DISOWNED, "FieldsDisowned", TONE_QUIET)                                                                   \
    X(CLASS_CHANGED, "ClassChanged", TONE_QUIET)                                                                       \
    X(PRESERVED, "Preserved", TONE_QUIET)                                                                              \
    X(NODE_NOT_VISIBLE, "NodeNotVisible", TONE_QUIET)                                                                  \
    X(DELETING, "Deleting", TONE_QUIET)                                                                                \
    X(SNAPSHOT_SAVED, "SnapshotSaved", TONE_QUIET)                                                                     \
    X(SNAPSHOT_REMOVED, "SnapshotRemoved", TONE_QUIET)                                                                 \
    X(CONTENT_CARRIED, "ContentCarried", TONE_QUIET)                                                                   \
    X(CONTENT_DROPPED, "ContentDropped", TONE_QUIET)                                                                   \
    X(HISTORY_SAVED, "HistorySaved", TONE_QUIET)                                                                       \
    X(HISTORY_REMOVED, "HistoryRemoved", TONE_QUIET)                                                                   \
    X(STAND_IN_REMOVED, "StandInRemoved", TONE_QUIET)                                                                  \
    X(FINALIZER_ADDED, "FinalizerAdded", TONE_QUIET)                                                                   \
    X(PROVISIONED, "Provisioned", TONE_QUIET)                                                                          \
    X(PROVISION_REMOVED, "ProvisionRemoved", TONE_QUIET)                                                               \
    X(SECRET_NOTED, "SecretNoted", TONE_QUIET)                                                                         \
    X(VM_RECORDED, "VMRecorded", TONE_QUIET)                                                                           \
    X(RECORD_REMOVED, "RecordRemoved", TONE_QUIET)                                                                     \
    X(DRAIN_CHECKED, "DrainChecked", TONE_QUIET)                                                                       \
    X(MACHINES_WOKEN, "MachinesWoken", TONE_NEWS)                                                                      \
    X(CLASS_RESTLESS, "ClassRestless", TONE_CAUTION)                                                                   \
    X(RECONCILE_REQUESTED, "ReconcileRequested", TONE_ACTION)                                                          \
    X(RELEASE_REQUEST_DROPPED, "ReleaseRequestDropped", TONE_ACTION)                                                   \
    X(PRESERVATION_STOPPING, "PreservationStopping", TONE_ACTION)                                                      \
    X(UNCORDONED, "Uncordoned", TONE_ACTION)                                                                           \
    X(PRESERVATION_STOPPED, "PreservationStopped", TONE_ACTION)                                                        \
    X(EARLIER_SNAPSHOT_USED, "EarlierSnapshotUsed", TONE_ACTION)                                                       \
    X(PLACEHOLDER_CREATED, "PlaceholderCreated", TONE_ACTION)                                                          \
    X(STAND_IN_CREATED, "StandInCreated", TONE_ACTION)                                                                 \
    X(STAND_IN_REPAIRED, "StandInRepaired", TONE_ACTION)                                                               \
    X(NODE_DISOWNED, "NodeDisowned", TONE_ACTION)                                                                      \
    X(SECRET_RETURNED, "SecretReturned", TONE_ACTION)                                                                  \
    X(REPOINTED, "Repointed", TONE_ACTION)                                                                             \
    X(GRACE_STARTED, "GraceStarted", TONE_ACTION)                                                                      \
    X(GRACE_RESET, "GraceReset", TONE_ACTION)                                                                          \
    X(RELEASE_RECORDED, "ReleaseRecorded", TONE_ACTION)                                                                \
    X(RELEASE_CANCELLED, "ReleaseCancelled", TONE_ACTION)                                                              \
    X(CORDONED, "Cordoned", TONE_ACTION)                                                                               \
    X(DRAIN_STARTED, "DrainStarted", TONE_ACTION)                                                                      \
    X(DRAIN_RESET, "DrainReset", TONE_ACTION)                                                                          \
    X(DRAIN_RESUMED, "DrainResumed", TONE_ACTION)                                                                      \
    X(DETACH_STARTED, "DetachStarted", TONE_ACTION)                                                                    \
    X(NODE_FINALIZER_REMOVED, "NodeFinalizerRemoved", TONE_ACTION)                                                     \
    X(NODE_DELETED, "NodeDeleted", TONE_ACTION)                                                                        \
    X(RELEASED, "Released", TONE_ACTION)                                                                               \
    X(WAITING_FOR_MCM, "WaitingForMCM", TONE_WAIT)                                                                     \
    X(STAND_IN_IN_USE, "StandInInUse", TONE_WAIT)                                                                      \
    X(GRACE_PERIOD, "GracePeriod", TONE_WAIT)                                                                          \
    X(DRAINING, "Draining", TONE_WAIT)                                                                                 \
    X(OBSERVING, "Observing", TONE_WAIT)                                                                               \
    X(PAUSED, "Paused", TONE_HOLD)                                                                                     \
    X(CLASS_MISSING, "ClassMissing", TONE_HOLD)                                                                        \
    X(CLASS_KIND_UNKNOWN, "ClassKindUnknown", TONE_HOLD)                                                               \
    X(SECRET_MISSING, "SecretMissing", TONE_HOLD)                                                                      \
    X(INVALID_PRESERVE_VALUE, "InvalidPreserveValue", TONE_HOLD)                                                       \
    X(CORDON_OWNER_UNKNOWN, "CordonOwnerUnknown", TONE_HOLD)                                                           \
    X(MCM_DOWN, "MCMDown", TONE_HOLD)                                                                                  \
    X(SNAPSHOT_UNUSABLE, "SnapshotUnusable", TONE_HOLD)                                                                \
    X(STAND_IN_NAME_TAKEN, "StandInNameTaken", TONE_HOLD)                                                              \
    X(VM_IN_USE, "VMInUse", TONE_HOLD)                                                                                 \
    X(NAMESPACE_TERMINATING, "NamespaceTerminating", TONE_HOLD)                                                        \
    X(RELEASE_DISABLED, "ReleaseDisabled", TONE_HOLD)                                                                  \
    X(RELEASE_LIMIT_REACHED, "ReleaseLimitReached", TONE_HOLD)                                                         \
    X(NO_TARGET, "NoTarget", TONE_HOLD)                                                                                \
    X(TARGET_UNREACHABLE, "TargetUnreachable", TONE_HOLD)                                                              \
    X(RECORD_FAILED, "RecordFailed", TONE_HOLD)                                                                        \
    X(REQUEST_FAILED, "RequestFailed", TONE_HOLD)                                                                      \
    X(CLASS_INVALID, "ClassInvalid", TONE_FINDING)                                                                     \
    X(DELETION_FAILING, "DeletionFailing", TONE_FINDING)                                                               \
    X(DRAIN_BLOCKED, "DrainBlocked", TONE_FINDING)                                                                     \
    X(VOLUMES_ATTACHED, "VolumesAttached", TONE_FINDING)                                                               \
    X(FOREIGN_FINALIZER, "ForeignFinalizer", TONE_FINDING)                                                             \
    X(DELETION_SLOW, "DeletionSlow", TONE_FINDING)                                                                     \
    X(NOT_PROCESSED, "NotProcessed", TONE_FINDING)                                                                     \
    X(CREATION_FAILING, "CreationFailing", TONE_FINDING)                                                               \
    X(NODE_NOT_JOINED, "NodeNotJoined", TONE_FINDING)                                                                  \
    X(UNHEALTHY, "Unhealthy", TONE_FINDING)                                                                            \
    X(NODE_LEFT_BEHIND, "NodeLeftBehind", TONE_FINDING)                                                                \
    X(KEEPER_DOWN, "KeeperDown", TONE_FINDING)

#define REASON_CONSTANT(id, name, tone) REASON_##id,
typedef enum { REASONS(REASON_CONSTANT) REASON_COUNT } Reason;

const char *reason_name(Reason reason);
Tone reason_tone(Reason reason);

/* Whether an orphan can rest in this state. */
bool reason_applies_to_orphans(Reason reason);

/* It does not end by itself. All such states are stuck, but for two that somebody has set. */
bool reason_is_held(Reason reason);
bool reason_is_stuck(Reason reason);
