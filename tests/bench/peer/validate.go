package main

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const (
	byClass  = "spec.class.name"
	preserve = "node.machine.sapcloud.io/preserve"
)

var (
	preserveValues = []string{"now", "when-failed", "false", "auto-preserved"}
	trustedUsers   = []string{"machine-controller-manager", "gardenlet", "gardener-extension-*"}
)

type reviewer struct {
	cache   client.Reader
	decoder admission.Decoder
}

// decode returns both objects with their own types. One that the request lacks is empty.
func (r reviewer) decode(request admission.Request) (object, old client.Object, err error) {
	switch request.Kind.Kind {
	case "Machine":
		object, old = &v1alpha1.Machine{}, &v1alpha1.Machine{}
	case "MachineClass":
		object, old = &v1alpha1.MachineClass{}, &v1alpha1.MachineClass{}
	default:
		object, old = &corev1.Node{}, &corev1.Node{}
	}
	if request.Operation != admissionv1.Delete {
		err = r.decoder.Decode(request, object)
	}
	if err == nil && request.Operation != admissionv1.Create {
		err = r.decoder.DecodeRaw(request.OldObject, old)
	}
	return object, old, err
}

func (r reviewer) classOf(ctx context.Context, machine *v1alpha1.Machine) *v1alpha1.MachineClass {
	class := &v1alpha1.MachineClass{}
	if r.cache.Get(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: machine.Spec.Class.Name}, class) != nil {
		return nil
	}
	return class
}

func isTrusted(user string) bool {
	return slices.ContainsFunc(trustedUsers, func(account string) bool {
		matches, _ := path.Match("system:serviceaccount:*:"+account, user)
		return matches
	})
}

func (r reviewer) validate(ctx context.Context, request admission.Request) admission.Response {
	object, old, err := r.decode(request)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	response := admission.Allowed("")
	if request.Kind.Kind == "MachineClass" {
		var machines v1alpha1.MachineList
		if request.Operation == admissionv1.Delete &&
			r.cache.List(ctx, &machines, client.MatchingFields{byClass: old.GetName()}) == nil && len(machines.Items) > 0 {
			return response.WithWarnings(fmt.Sprintf("%d Machines use this MachineClass", len(machines.Items)))
		}
		return response
	}
	value, set := object.GetAnnotations()[preserve]
	before, wasSet := old.GetAnnotations()[preserve]
	if set && (!wasSet || value != before) && !slices.Contains(preserveValues, value) {
		message := fmt.Sprintf("%q is not one of %v", value, preserveValues)
		if !isTrusted(request.UserInfo.Username) {
			return admission.Denied(message)
		}
		response = response.WithWarnings(message)
	}
	if machine, ok := object.(*v1alpha1.Machine); ok && request.Operation == admissionv1.Create && r.classOf(ctx, machine) == nil {
		response = response.WithWarnings("the MachineClass is missing")
	}
	return response
}
