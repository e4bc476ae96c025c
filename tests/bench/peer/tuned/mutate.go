package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	prefix     = "mcm-keeper/"
	generation = prefix + "generation"
	operation  = "gardener.cloud/operation"
)

type step struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitzero"`
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

func isBookkeeping(key string) bool {
	return strings.HasPrefix(key, prefix) && key != prefix+"paused" && key != prefix+"release"
}

func isForeign(key string) bool {
	return !strings.HasPrefix(key, prefix) && key != "kubectl.kubernetes.io/last-applied-configuration"
}

func (r *request) editsClassContent() bool {
	a, b := &r.Object, &r.Old
	return !bytes.Equal(a.Provider, b.Provider) || !bytes.Equal(a.ProviderSpec, b.ProviderSpec) ||
		!bytes.Equal(a.NodeTemplate, b.NodeTemplate) || !bytes.Equal(a.SecretRef, b.SecretRef) ||
		!bytes.Equal(a.CredentialsSecretRef, b.CredentialsSecretRef)
}

func (r *request) edits() bool {
	a, b := &r.Object, &r.Old
	if r.Kind.Kind == "Machine" {
		return !bytes.Equal(a.Spec, b.Spec) || a.Metadata.Annotations[preserve] != b.Metadata.Annotations[preserve]
	}
	return r.editsClassContent() || !bytes.Equal(a.Metadata.Labels, b.Metadata.Labels) ||
		!maps.Equal(only(a.Metadata.Annotations, isForeign), only(b.Metadata.Annotations, isForeign))
}

// stamps returns the bookkeeping that the stored object is to have.
func (r reviewer) stamps(ctx context.Context, review *request, requested bool) map[string]string {
	stamps := only(review.Old.Metadata.Annotations, isBookkeeping)
	if stamps == nil {
		stamps = map[string]string{}
	}
	if review.Operation == "CREATE" || requested || review.edits() {
		count, _ := strconv.Atoi(stamps[generation])
		stamps[generation] = strconv.Itoa(count + 1)
	}
	if review.editsClassContent() {
		note, _ := json.Marshal(map[string]any{
			"generation": review.Old.Metadata.Generation + 1, "time": time.Now(), "user": review.UserInfo.Username,
		})
		stamps[prefix+"last-edit"] = string(note)
	}
	if bytes.Equal(review.Object.Spec, review.Old.Spec) || review.Object.className() == review.Old.className() {
		return stamps
	}
	if class := r.classOf(ctx, review); class != nil {
		stamps[prefix+"class-generation"] = class.Annotations[generation]
		stamps[prefix+"class-fingerprint"] = fmt.Sprintf("%x", sha256.Sum256(class.ProviderSpec.Raw))
	}
	return stamps
}

func annotationStep(op, key string, value any) step {
	return step{op, "/metadata/annotations/" + pointerEscaper.Replace(key), value}
}

func (r reviewer) mutate(ctx context.Context, review *request, verdict *response) {
	if review.Kind.Kind == "Node" || review.Operation == "DELETE" {
		return
	}
	sent, isMachine := review.Object.Metadata.Annotations, review.Kind.Kind == "Machine"
	requested := sent[operation] == "reconcile"
	isEarly := isMachine && sent[prefix+"release"] == "now" && review.Old.Metadata.Deleted == ""
	stamps := r.stamps(ctx, review, requested)
	var patch []step
	if sent == nil && len(stamps) > 0 {
		patch = append(patch, step{"add", "/metadata/annotations", struct{}{}})
	}
	for key := range sent {
		_, isKept := stamps[key]
		if (isBookkeeping(key) && !isKept) || (requested && key == operation) || (isEarly && key == prefix+"release") {
			patch = append(patch, annotationStep("remove", key, nil))
		}
	}
	for key, value := range stamps {
		if sent[key] != value {
			patch = append(patch, annotationStep("add", key, value))
		}
	}
	if requested && isMachine && review.Operation != "CREATE" {
		wake := fmt.Sprintf("webhook-%d", review.Old.Metadata.Generation)
		patch = append(patch, step{"add", "/spec/nodeTemplate/metadata/mcmKeeperWake", wake})
	}
	if isEarly {
		verdict.Warnings = []string{"the Machine is not deleting"}
	}
	if patch != nil {
		verdict.Patch, _ = json.Marshal(patch) // it holds only strings
		verdict.PatchType = "JSONPatch"
	}
}
