package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const (
	prefix     = "mcm-keeper/"
	generation = prefix + "generation"
	operation  = "gardener.cloud/operation"
)

func isBookkeeping(key, _ string) bool {
	return strings.HasPrefix(key, prefix) && key != prefix+"paused" && key != prefix+"release"
}

func foreignAnnotations(object client.Object) map[string]string {
	annotations := maps.Clone(object.GetAnnotations())
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return strings.HasPrefix(key, prefix) || key == "kubectl.kubernetes.io/last-applied-configuration"
	})
	return annotations
}

func content(class *v1alpha1.MachineClass) *v1alpha1.MachineClass {
	bare := *class
	bare.ObjectMeta = metav1.ObjectMeta{}
	return &bare
}

func noteEdit(request admission.Request, class, old *v1alpha1.MachineClass) {
	if equality.Semantic.DeepEqual(content(class), content(old)) {
		return
	}
	note, _ := json.Marshal(map[string]any{"generation": old.Generation + 1, "time": time.Now(), "user": request.UserInfo.Username})
	class.Annotations[prefix+"last-edit"] = string(note)
}

func edited(object, old client.Object) bool {
	if machine, ok := object.(*v1alpha1.Machine); ok {
		return !equality.Semantic.DeepEqual(machine.Spec, old.(*v1alpha1.Machine).Spec) ||
			machine.Annotations[preserve] != old.GetAnnotations()[preserve]
	}
	return !equality.Semantic.DeepEqual(content(object.(*v1alpha1.MachineClass)), content(old.(*v1alpha1.MachineClass))) ||
		!maps.Equal(object.GetLabels(), old.GetLabels()) || !maps.Equal(foreignAnnotations(object), foreignAnnotations(old))
}

func (r reviewer) stamp(ctx context.Context, object, old client.Object, created, requested bool) {
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	maps.DeleteFunc(annotations, isBookkeeping)
	for key, value := range old.GetAnnotations() {
		if isBookkeeping(key, value) {
			annotations[key] = value
		}
	}
	if requested {
		delete(annotations, operation)
	}
	object.SetAnnotations(annotations)
	if created || requested || edited(object, old) {
		count, _ := strconv.Atoi(annotations[generation])
		annotations[generation] = strconv.Itoa(count + 1)
	}

	machine, ok := object.(*v1alpha1.Machine)
	if !ok {
		return
	}
	if old.GetDeletionTimestamp() == nil {
		delete(annotations, prefix+"release")
	}
	if machine.Spec.Class.Name == old.(*v1alpha1.Machine).Spec.Class.Name {
		return
	}
	if class := r.classOf(ctx, machine); class != nil {
		text, _ := json.Marshal(content(class))
		annotations[prefix+"class-generation"] = class.Annotations[generation]
		annotations[prefix+"class-fingerprint"] = fmt.Sprintf("%x", sha256.Sum256(text))
	}
}

// mutate works as controller-runtime's own defaulter does: it changes the typed object and diffs the JSON.
// The diff starts from the typed object too, so that fields which MCM's types lack are left alone.
func (r reviewer) mutate(ctx context.Context, request admission.Request) admission.Response {
	object, old, err := r.decode(request)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if request.Kind.Kind == "Node" || request.Operation == admissionv1.Delete {
		return admission.Allowed("")
	}
	before, err := json.Marshal(object)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	created, requested := request.Operation == admissionv1.Create, object.GetAnnotations()[operation] == "reconcile"
	asksForRelease := object.GetAnnotations()[prefix+"release"] == "now"
	r.stamp(ctx, object, old, created, requested)
	if class, ok := object.(*v1alpha1.MachineClass); ok {
		noteEdit(request, class, old.(*v1alpha1.MachineClass))
	}
	after, err := json.Marshal(object)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	response := admission.PatchResponseFromRaw(before, after)
	if asksForRelease && old.GetDeletionTimestamp() == nil {
		response = response.WithWarnings("the Machine is not deleting")
	}
	if requested && !created && request.Kind.Kind == "Machine" {
		wake := fmt.Sprintf("webhook-%d", old.GetGeneration())
		response.Patches = append(response.Patches, jsonpatch.NewOperation("add", "/spec/nodeTemplate/metadata/mcmKeeperWake", wake))
	}
	return response
}
