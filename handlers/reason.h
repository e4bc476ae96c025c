/* Why an object is in its state. The names appear in Events, logs, metrics, `explain` and the runbook. */
#pragma once

#include <stdbool.h>

typedef enum {
    SEVERITY_QUIET,   /* no Event */
    SEVERITY_INFO,    /* one Event */
    SEVERITY_ACTION,  /* an Event for each write */
    SEVERITY_CAUTION, /* one warning Event, though nothing is held up */
    SEVERITY_WAIT,    /* one Event once it has lasted 10 s; it ends by itself */
    SEVERITY_HOLD,    /* one warning Event; it may need an operator */
    SEVERITY_FINDING, /* only a diagnosis gives it. It needs an operator */
    SEVERITY_POOL,    /* the same, about a pool */
} Severity;

#define REASONS(X)                                                                                                     \
    X(SETTLED, "Settled", SEVERITY_QUIET)                                                                              \
    X(STAMPED, "Stamped", SEVERITY_QUIET)                                                                              \
    X(FIELDS_DISOWNED, "FieldsDisowned", SEVERITY_QUIET)                                                               \
    X(CLASS_CHANGED, "ClassChanged", SEVERITY_QUIET)                                                                   \
    X(PRESERVED, "Preserved", SEVERITY_QUIET)                                                                          \
    X(NODE_NOT_VISIBLE, "NodeNotVisible", SEVERITY_QUIET)                                                              \
    X(DELETING, "Deleting", SEVERITY_QUIET)                                                                            \
    X(SNAPSHOT_SAVED, "SnapshotSaved", SEVERITY_QUIET)                                                                 \
    X(SNAPSHOT_REMOVED, "SnapshotRemoved", SEVERITY_QUIET)                                                             \
    X(CONTENT_CARRIED, "ContentCarried", SEVERITY_QUIET)                                                               \
    X(CONTENT_DROPPED, "ContentDropped", SEVERITY_QUIET)                                                               \
    X(HISTORY_SAVED, "HistorySaved", SEVERITY_QUIET)                                                                   \
    X(HISTORY_REMOVED, "HistoryRemoved", SEVERITY_QUIET)                                                               \
    X(JOURNAL_SAVED, "JournalSaved", SEVERITY_QUIET)                                                                   \
    X(JOURNAL_REMOVED, "JournalRemoved", SEVERITY_QUIET)                                                               \
    X(STAND_IN_REMOVED, "StandInRemoved", SEVERITY_QUIET)                                                              \
    X(FINALIZER_ADDED, "FinalizerAdded", SEVERITY_QUIET)                                                               \
    X(PROVISIONED, "Provisioned", SEVERITY_QUIET)                                                                      \
    X(PROVISION_REMOVED, "ProvisionRemoved", SEVERITY_QUIET)                                                           \
    X(SECRET_NOTED, "SecretNoted", SEVERITY_QUIET)                                                                     \
    X(VM_RECORDED, "VMRecorded", SEVERITY_QUIET)                                                                       \
    X(RECORD_REMOVED, "RecordRemoved", SEVERITY_QUIET)                                                                 \
    X(RECLAIM_PREPARED, "ReclaimPrepared", SEVERITY_QUIET)                                                             \
    X(RECLAIM_WITHDRAWN, "ReclaimWithdrawn", SEVERITY_QUIET)                                                           \
    X(DRAIN_CHECKED, "DrainChecked", SEVERITY_QUIET)                                                                   \
    X(EVICTED, "Evicted", SEVERITY_QUIET)                                                                              \
    X(MACHINES_WOKEN, "MachinesWoken", SEVERITY_INFO)                                                                  \
    X(CLASS_RESTLESS, "ClassRestless", SEVERITY_CAUTION)                                                               \
    X(JOURNAL_INCOMPLETE, "JournalIncomplete", SEVERITY_CAUTION)                                                       \
    X(RECONCILE_REQUESTED, "ReconcileRequested", SEVERITY_ACTION)                                                      \
    X(RELEASE_REQUEST_DROPPED, "ReleaseRequestDropped", SEVERITY_ACTION)                                               \
    X(PRESERVATION_STOPPING, "PreservationStopping", SEVERITY_ACTION)                                                  \
    X(UNCORDONED, "Uncordoned", SEVERITY_ACTION)                                                                       \
    X(PRESERVATION_STOPPED, "PreservationStopped", SEVERITY_ACTION)                                                    \
    X(EARLIER_SNAPSHOT_USED, "EarlierSnapshotUsed", SEVERITY_ACTION)                                                   \
    X(PLACEHOLDER_CREATED, "PlaceholderCreated", SEVERITY_ACTION)                                                      \
    X(STAND_IN_CREATED, "StandInCreated", SEVERITY_ACTION)                                                             \
    X(STAND_IN_REPAIRED, "StandInRepaired", SEVERITY_ACTION)                                                           \
    X(NODE_DISOWNED, "NodeDisowned", SEVERITY_ACTION)                                                                  \
    X(SECRET_RETURNED, "SecretReturned", SEVERITY_ACTION)                                                              \
    X(SECRET_CHANGED, "SecretChanged", SEVERITY_ACTION)                                                                \
    X(REPOINTED, "Repointed", SEVERITY_ACTION)                                                                         \
    X(GRACE_STARTED, "GraceStarted", SEVERITY_ACTION)                                                                  \
    X(GRACE_RESET, "GraceReset", SEVERITY_ACTION)                                                                      \
    X(RELEASE_RECORDED, "ReleaseRecorded", SEVERITY_ACTION)                                                            \
    X(RELEASE_CANCELLED, "ReleaseCancelled", SEVERITY_ACTION)                                                          \
    X(CORDONED, "Cordoned", SEVERITY_ACTION)                                                                           \
    X(DRAIN_STARTED, "DrainStarted", SEVERITY_ACTION)                                                                  \
    X(DRAIN_RESET, "DrainReset", SEVERITY_ACTION)                                                                      \
    X(DRAIN_RESUMED, "DrainResumed", SEVERITY_ACTION)                                                                  \
    X(DETACH_STARTED, "DetachStarted", SEVERITY_ACTION)                                                                \
    X(NODE_FINALIZER_REMOVED, "NodeFinalizerRemoved", SEVERITY_ACTION)                                                 \
    X(NODE_DELETED, "NodeDeleted", SEVERITY_ACTION)                                                                    \
    X(RELEASED, "Released", SEVERITY_ACTION)                                                                           \
    X(RECLAIM_STARTED, "ReclaimStarted", SEVERITY_ACTION)                                                              \
    X(RECLAIM_FAILED, "ReclaimFailed", SEVERITY_ACTION)                                                                \
    X(RECLAIMED, "Reclaimed", SEVERITY_ACTION)                                                                         \
    X(WAITING_FOR_MCM, "WaitingForMCM", SEVERITY_WAIT)                                                                 \
    X(STAND_IN_IN_USE, "StandInInUse", SEVERITY_WAIT)                                                                  \
    X(GRACE_PERIOD, "GracePeriod", SEVERITY_WAIT)                                                                      \
    X(DRAINING, "Draining", SEVERITY_WAIT)                                                                             \
    X(OBSERVING, "Observing", SEVERITY_WAIT)                                                                           \
    X(PAUSED, "Paused", SEVERITY_HOLD)                                                                                 \
    X(CLASS_MISSING, "ClassMissing", SEVERITY_HOLD)                                                                    \
    X(CLASS_KIND_UNKNOWN, "ClassKindUnknown", SEVERITY_HOLD)                                                           \
    X(SECRET_MISSING, "SecretMissing", SEVERITY_HOLD)                                                                  \
    X(INVALID_PRESERVE_VALUE, "InvalidPreserveValue", SEVERITY_HOLD)                                                   \
    X(CORDON_OWNER_UNKNOWN, "CordonOwnerUnknown", SEVERITY_HOLD)                                                       \
    X(MCM_DOWN, "MCMDown", SEVERITY_HOLD)                                                                              \
    X(SNAPSHOT_UNUSABLE, "SnapshotUnusable", SEVERITY_HOLD)                                                            \
    X(STAND_IN_NAME_TAKEN, "StandInNameTaken", SEVERITY_HOLD)                                                          \
    X(VM_IN_USE, "VMInUse", SEVERITY_HOLD)                                                                             \
    X(RECLAIM_HELD, "ReclaimHeld", SEVERITY_HOLD)                                                                      \
    X(NAMESPACE_TERMINATING, "NamespaceTerminating", SEVERITY_HOLD)                                                    \
    X(RELEASE_DISABLED, "ReleaseDisabled", SEVERITY_HOLD)                                                              \
    X(RELEASE_LIMIT_REACHED, "ReleaseLimitReached", SEVERITY_HOLD)                                                     \
    X(NO_TARGET, "NoTarget", SEVERITY_HOLD)                                                                            \
    X(TARGET_UNREACHABLE, "TargetUnreachable", SEVERITY_HOLD)                                                          \
    X(RECORD_FAILED, "RecordFailed", SEVERITY_HOLD)                                                                    \
    X(REQUEST_FAILED, "RequestFailed", SEVERITY_HOLD)                                                                  \
    X(CLASS_INVALID, "ClassInvalid", SEVERITY_FINDING)                                                                 \
    X(DELETION_FAILING, "DeletionFailing", SEVERITY_FINDING)                                                           \
    X(DRAIN_BLOCKED, "DrainBlocked", SEVERITY_FINDING)                                                                 \
    X(VOLUMES_ATTACHED, "VolumesAttached", SEVERITY_FINDING)                                                           \
    X(FOREIGN_FINALIZER, "ForeignFinalizer", SEVERITY_FINDING)                                                         \
    X(DELETION_SLOW, "DeletionSlow", SEVERITY_FINDING)                                                                 \
    X(NOT_PROCESSED, "NotProcessed", SEVERITY_FINDING)                                                                 \
    X(CREATION_FAILING, "CreationFailing", SEVERITY_FINDING)                                                           \
    X(NODE_NOT_JOINED, "NodeNotJoined", SEVERITY_FINDING)                                                              \
    X(UNHEALTHY, "Unhealthy", SEVERITY_FINDING)                                                                        \
    X(DRAIN_FAILING, "DrainFailing", SEVERITY_FINDING)                                                                 \
    X(CRITICAL_COMPONENTS_NOT_READY, "CriticalComponentsNotReady", SEVERITY_FINDING)                                   \
    X(NODE_MISSING, "NodeMissing", SEVERITY_FINDING)                                                                   \
    X(NODE_OF_ANOTHER_VM, "NodeOfAnotherVM", SEVERITY_FINDING)                                                         \
    X(SCALE_DOWN_STALLED, "ScaleDownStalled", SEVERITY_FINDING)                                                        \
    X(NODE_LEFT_BEHIND, "NodeLeftBehind", SEVERITY_FINDING)                                                            \
    X(KEEPER_DOWN, "KeeperDown", SEVERITY_FINDING)                                                                     \
    X(MANAGER_DOWN, "ManagerDown", SEVERITY_POOL)                                                                      \
    X(FROZEN, "Frozen", SEVERITY_POOL)                                                                                 \
    X(ROLLOUT_PAUSED, "RolloutPaused", SEVERITY_POOL)                                                                  \
    X(REPLACEMENT_LOOP, "ReplacementLoop", SEVERITY_POOL)                                                              \
    X(MANY_UNHEALTHY, "ManyUnhealthy", SEVERITY_POOL)                                                                  \
    X(MACHINES_STUCK, "MachinesStuck", SEVERITY_POOL)                                                                  \
    X(ROLLOUT_STALLED, "RolloutStalled", SEVERITY_POOL)                                                                \
    X(TOO_FEW_REPLICAS, "TooFewReplicas", SEVERITY_POOL)

#define REASON_CONSTANT(id, name, severity) REASON_##id,
typedef enum { REASONS(REASON_CONSTANT) REASON_COUNT } Reason;

const char *reason_name(Reason reason);
Severity reason_severity(Reason reason);
Reason reason_named(const char *name); /* REASON_SETTLED for a name that is none */

/* Whether an orphan can rest in this state. */
bool reason_applies_to_orphans(Reason reason);

/* It does not end by itself. All such states are stuck, but for two that somebody has set. */
bool reason_is_held(Reason reason);
bool reason_is_stuck(Reason reason);
