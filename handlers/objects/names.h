/* The annotation keys, labels, finalizers and taints that we read or write. */
#pragma once

#define KEEPER_NAME "mcm-keeper" /* also our field manager and our Lease */
#define KEEPER_PREFIX "mcm-keeper/"

/* Bookkeeping: only the loop writes it. */
#define ANNOTATION_GENERATION KEEPER_PREFIX "generation"
#define ANNOTATION_DIGEST KEEPER_PREFIX "digest"
#define ANNOTATION_RECONCILED_AT KEEPER_PREFIX "reconciled-at-version"
#define ANNOTATION_LAST_EDIT KEEPER_PREFIX "last-edit"
#define ANNOTATION_STREAK KEEPER_PREFIX "streak"
#define ANNOTATION_CLASS_GENERATION KEEPER_PREFIX "class-generation"
#define ANNOTATION_CLASS_FINGERPRINT KEEPER_PREFIX "class-fingerprint"
#define ANNOTATION_CLASS_DIGEST KEEPER_PREFIX "class-digest"
#define ANNOTATION_EARLIER_FINGERPRINT KEEPER_PREFIX "earlier-fingerprint"
#define ANNOTATION_EARLIER_SNAPSHOT_USED KEEPER_PREFIX "earlier-snapshot-used"
#define ANNOTATION_CREATED_FINGERPRINT KEEPER_PREFIX "created-fingerprint"
#define ANNOTATION_CREATED_LOCATION KEEPER_PREFIX "created-location"
#define ANNOTATION_CLASS_CONTENT KEEPER_PREFIX "class-content"
#define ANNOTATION_CLASS_UID KEEPER_PREFIX "class-uid"
#define ANNOTATION_ORIGINAL_CLASS KEEPER_PREFIX "original-class"
#define ANNOTATION_STAND_IN KEEPER_PREFIX "stand-in-version"
#define ANNOTATION_ORPHAN_SINCE KEEPER_PREFIX "orphan-since"
#define ANNOTATION_DRAIN_SINCE KEEPER_PREFIX "drain-since"
#define ANNOTATION_DRAIN_CHECKED_AT KEEPER_PREFIX "drain-checked-at"
#define ANNOTATION_DETACH_SINCE KEEPER_PREFIX "detach-since"
#define ANNOTATION_ORIGINAL_DRAIN_TIMEOUT KEEPER_PREFIX "original-drain-timeout"
#define ANNOTATION_DISOWNED_NODE KEEPER_PREFIX "disowned-node"
#define ANNOTATION_MISSING_SECRET KEEPER_PREFIX "missing-secret"
#define ANNOTATION_FINALIZER_REMOVED_BY KEEPER_PREFIX "finalizer-removed-by"
#define ANNOTATION_RELEASE_ASKED_BY KEEPER_PREFIX "release-asked-by"
#define ANNOTATION_CORDONED_BY KEEPER_PREFIX "cordoned-by"
#define ANNOTATION_UNCONFIRMED KEEPER_PREFIX "unconfirmed"
#define ANNOTATION_TOKEN_REFUSED KEEPER_PREFIX "token-refused"
#define ANNOTATION_FORMAT KEEPER_PREFIX "format"
#define ANNOTATION_INSTANCE KEEPER_PREFIX "instance"
#define ANNOTATION_FINDING KEEPER_PREFIX "finding"
#define ANNOTATION_RECLAIM_FAILURE KEEPER_PREFIX "reclaim-failure"

/* Set by users. */
#define ANNOTATION_PAUSED KEEPER_PREFIX "paused"
#define ANNOTATION_RELEASE KEEPER_PREFIX "release"
#define RELEASE_NOW "now"
#define ANNOTATION_PRESERVE_AFTERWARDS KEEPER_PREFIX "preserve-afterwards"
#define ANNOTATION_MODE KEEPER_PREFIX "mode" /* on a Shoot */
#define ANNOTATION_OPERATION "gardener.cloud/operation"
#define OPERATION_RECONCILE "reconcile"

#define LABEL_RECORD KEEPER_PREFIX "record"
#define RECORD_SNAPSHOT "class-snapshot"
#define RECORD_HISTORY "class-history"
#define RECORD_RELEASE "released-machine"
#define RECORD_JOURNAL "journal"
#define RECORD_FINDING "finding"
#define LABEL_NAMESPACE KEEPER_PREFIX "namespace"
#define LABEL_CLASS_KEY KEEPER_PREFIX "class-key"
#define LABEL_MODE KEEPER_PREFIX "mode"
#define LABEL_BUNDLE KEEPER_PREFIX "bundle"
#define LABEL_STAND_IN KEEPER_PREFIX "stand-in"
#define LABEL_RECLAIM KEEPER_PREFIX "reclaim"

/* What a reclaim's Machine names. No class or Node can exist with an underscore in its name. */
#define NO_SUCH_CLASS "no_such_class"
#define NO_SUCH_NODE "no_such_node"
#define RECORD_KEY_SECRET KEEPER_NAME "-record-key"

/* A dry run by this field manager is answered with a warning, by which the sender knows that a webhook works. */
#define PROBE_NAME "mcm-keeper-probe"
#define PROBE_ANSWER "%s of the mcm-keeper in %s was reached" /* the route, and our own namespace */

#define WAKE_KEY "mcmKeeperWake"
#define WAKE_PATH "spec", "nodeTemplate", "metadata", WAKE_KEY

/* MCM's names. */
#define MCM_GROUP "machine.sapcloud.io"
#define MCM_DEPLOYMENT "machine-controller-manager" /* in Gardener and in MCM's own examples */
#define MCM_CLASS_KIND "MachineClass"
#define FINALIZER_MCM "machine.sapcloud.io/machine-controller-manager"
#define FINALIZER_MCM_SECRET "machine.sapcloud.io/machine-controller"
#define FINALIZER_MCM_NODE "node.machine.sapcloud.io/machine-controller"
#define LABEL_NODE "node"
#define LABEL_FORCE_DELETION "force-deletion"
#define LABEL_FORCE_DRAIN "force-drain" /* the same, before an in-place update */
#define LABEL_FREEZE "freeze"
#define LABEL_MACHINE_NAME "node.gardener.cloud/machine-name"
#define LABEL_SELECTED_FOR_UPDATE "node.machine.sapcloud.io/selected-for-update"
#define LABEL_UPDATE_RESULT "node.machine.sapcloud.io/update-result"
#define ANNOTATION_EFFECTIVE_CREATION_TIMEOUT "node.machine.sapcloud.io/effective-creation-timeout"
#define ANNOTATION_MARKED_FOR_DELETION "machine.sapcloud.io/marked-for-deletion-time"
#define ANNOTATION_NOT_MANAGED "node.machine.sapcloud.io/not-managed-by-mcm"
#define ANNOTATION_UNFREEZE "safety.machine.sapcloud.io/unfreeze"
#define ANNOTATION_REVISION "deployment.kubernetes.io/revision"
#define ANNOTATION_PRESERVE "node.machine.sapcloud.io/preserve"
#define ANNOTATION_LAST_APPLIED_BY_MCM "node.machine.sapcloud.io/last-applied-anno-labels-taints"
#define ANNOTATION_LAST_APPLIED_PRESERVE "node.machine.sapcloud.io/last-applied-node-preserve-value"
#define PRESERVE_NOW "now"
#define PRESERVE_WHEN_FAILED "when-failed"
#define PRESERVE_NEVER "false"
#define PRESERVE_AUTO "auto-preserved"
#define CONDITION_PRESERVED "Preserved"
#define PRESERVATION_STOPPED "Preservation stopped."
#define TAINT_PRESERVED "node.machine.sapcloud.io/preserved"
#define TAINT_ROLLING_UPDATE "deployment.machine.sapcloud.io/prefer-no-schedule"
#define TAINT_CRITICAL_COMPONENTS "node.gardener.cloud/critical-components-not-ready"

/* The cluster autoscaler's and kubectl's names. */
#define TAINT_AUTOSCALER "ToBeDeletedByClusterAutoscaler"
#define ANNOTATION_SCALE_DOWN_DISABLED "cluster-autoscaler.kubernetes.io/scale-down-disabled"
#define ANNOTATION_SCALE_DOWN_DISABLED_BY_MCM ANNOTATION_SCALE_DOWN_DISABLED "-by-mcm"
#define ANNOTATION_KUBECTL_LAST_APPLIED "kubectl.kubernetes.io/last-applied-configuration"
#define ANNOTATION_MIRROR_POD "kubernetes.io/config.mirror"

/* Cluster API's names. */
#define CAPI_GROUP "cluster.x-k8s.io"
#define LABEL_TOPOLOGY_OWNED "topology.cluster.x-k8s.io/owned"
#define LABEL_WATCH_FILTER "cluster.x-k8s.io/watch-filter"
#define ANNOTATION_CAPI_PAUSED "cluster.x-k8s.io/paused"
#define FINALIZER_MACHINE_SET "machineset.topology.cluster.x-k8s.io"
#define FINALIZER_MACHINE_DEPLOYMENT "machinedeployment.topology.cluster.x-k8s.io"

/* Gardener's names, and ours in a seed and its shoots. */
#define GARDENER_EXTENSIONS_GROUP "extensions.gardener.cloud"
#define GARDENER_RESOURCES_GROUP "resources.gardener.cloud"
#define LABEL_MANAGED_BY "app.kubernetes.io/managed-by"
#define LABEL_WORKER_POOL "worker.gardener.cloud/pool"
#define LABEL_CRITICAL_COMPONENT "node.gardener.cloud/critical-component"
#define LABEL_GARDENER_PURPOSE "gardener.cloud/purpose"
#define ACCESS_SECRET "shoot-access-" KEEPER_NAME
#define OBJECTS_SECRET "managedresource-" KEEPER_NAME
#define OBJECTS_KEY "objects.yaml"
#define SEED_WEBHOOKS KEEPER_NAME "-seed"
