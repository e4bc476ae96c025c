package main

import (
	"slices"
	"strings"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// only returns nil when nothing is left, since even an empty map takes memory.
func only(all map[string]string, isUsed func(key string) bool) (kept map[string]string) {
	for key, value := range all {
		if isUsed(key) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}

func slimMetadata(metadata *metav1.ObjectMeta) {
	metadata.ManagedFields, metadata.OwnerReferences = nil, nil
	metadata.Labels = only(metadata.Labels, func(key string) bool {
		return key == "node" || key == "force-deletion" || key == "node.gardener.cloud/machine-name"
	})
	metadata.Annotations = only(metadata.Annotations, func(key string) bool {
		return strings.HasPrefix(key, prefix) || key == preserve || key == operation
	})
}

func slimTemplate(template v1alpha1.MachineTemplateSpec) v1alpha1.MachineTemplateSpec {
	return v1alpha1.MachineTemplateSpec{Spec: v1alpha1.MachineSpec{Class: template.Spec.Class}}
}

// slim keeps what mcm-keeper's loop reads, or less.
func slim(object any) (any, error) {
	switch typed := object.(type) {
	case *v1alpha1.Machine:
		slimMetadata(&typed.ObjectMeta)
		typed.Spec.NodeTemplateSpec = v1alpha1.NodeTemplateSpec{}
		typed.Status = v1alpha1.MachineStatus{CurrentStatus: typed.Status.CurrentStatus}
	case *v1alpha1.MachineClass:
		slimMetadata(&typed.ObjectMeta)
	case *v1alpha1.MachineSet:
		owners := typed.OwnerReferences
		slimMetadata(&typed.ObjectMeta)
		typed.OwnerReferences, typed.Spec.Selector, typed.Spec.Template = owners, nil, slimTemplate(typed.Spec.Template)
	case *v1alpha1.MachineDeployment:
		slimMetadata(&typed.ObjectMeta)
		typed.Spec.Selector, typed.Spec.Template = nil, slimTemplate(typed.Spec.Template)
	case *corev1.Secret:
		slimMetadata(&typed.ObjectMeta)
	case *corev1.Node:
		slimMetadata(&typed.ObjectMeta)
		broken := slices.DeleteFunc(typed.Status.Conditions, func(condition corev1.NodeCondition) bool {
			return condition.Type != "Preserved" && (condition.Type != "Ready" || condition.Status == "True")
		})
		typed.Status = corev1.NodeStatus{
			Conditions:      append([]corev1.NodeCondition(nil), broken...),
			VolumesAttached: typed.Status.VolumesAttached,
		}
	}
	return object, nil
}
