package main

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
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
	cache client.Reader
}

func (r reviewer) classOf(ctx context.Context, review *request) *v1alpha1.MachineClass {
	class := &v1alpha1.MachineClass{}
	if r.cache.Get(ctx, client.ObjectKey{Namespace: review.Namespace, Name: review.Object.className()}, class) != nil {
		return nil
	}
	return class
}

func (r reviewer) countMachines(ctx context.Context, review *request) int {
	var machines v1alpha1.MachineList
	check(r.cache.List(ctx, &machines, client.InNamespace(review.Namespace),
		client.MatchingFields{byClass: review.Old.Metadata.Name}))
	return len(machines.Items)
}

func isTrusted(user string) bool {
	return slices.ContainsFunc(trustedUsers, func(account string) bool {
		matches, _ := path.Match("system:serviceaccount:*:"+account, user)
		return matches
	})
}

func (r reviewer) validate(ctx context.Context, review *request, verdict *response) {
	if review.Kind.Kind == "MachineClass" {
		if review.Operation == "DELETE" && r.countMachines(ctx, review) > 0 {
			verdict.Warnings = []string{"Machines use this MachineClass"}
		}
		return
	}
	value, isSet := review.Object.Metadata.Annotations[preserve]
	before, wasSet := review.Old.Metadata.Annotations[preserve]
	if isSet && (!wasSet || value != before) && !slices.Contains(preserveValues, value) {
		message := fmt.Sprintf("%q is not one of %v", value, preserveValues)
		if !isTrusted(review.UserInfo.Username) {
			verdict.Allowed, verdict.Status = false, &status{http.StatusForbidden, message}
			return
		}
		verdict.Warnings = []string{message}
	}
	if review.Kind.Kind == "Machine" && review.Operation == "CREATE" && r.classOf(ctx, review) == nil {
		verdict.Warnings = append(verdict.Warnings, "the MachineClass is missing")
	}
}
