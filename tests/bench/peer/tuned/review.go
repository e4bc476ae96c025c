package main

import (
	"bytes"
	"context"
	"net/http"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const maxBody = 7 << 20

// object has the fields that a verdict depends on. The API server spells each value one way, so content is compared as
// text.
type object struct {
	Metadata struct {
		Name        string            `json:"name"`
		Generation  int64             `json:"generation"`
		Deleted     string            `json:"deletionTimestamp"`
		Labels      jsontext.Value    `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec jsontext.Value `json:"spec"`

	// A MachineClass's.
	Provider             jsontext.Value `json:"provider"`
	ProviderSpec         jsontext.Value `json:"providerSpec"`
	NodeTemplate         jsontext.Value `json:"nodeTemplate"`
	SecretRef            jsontext.Value `json:"secretRef"`
	CredentialsSecretRef jsontext.Value `json:"credentialsSecretRef"`
}

type request struct {
	UID  string `json:"uid"`
	Kind struct {
		Kind string `json:"kind"`
	} `json:"kind"`
	Namespace string `json:"namespace"`
	Operation string `json:"operation"`
	UserInfo  struct {
		Username string `json:"username"`
	} `json:"userInfo"`
	Object object `json:"object"`
	Old    object `json:"oldObject"`
}

type status struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

type response struct {
	UID       string   `json:"uid"`
	Allowed   bool     `json:"allowed"`
	Status    *status  `json:"status,omitzero"`
	Warnings  []string `json:"warnings,omitzero"`
	Patch     []byte   `json:"patch,omitzero"`
	PatchType string   `json:"patchType,omitzero"`
}

type answer struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Response   response `json:"response"`
}

var (
	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	// Looking for duplicates costs time, and mcm-keeper does not either.
	lenient = jsontext.AllowDuplicateNames(true)
)

func (o *object) className() string {
	var spec struct {
		Class struct {
			Name string `json:"name"`
		} `json:"class"`
	}
	_ = json.Unmarshal(o.Spec, &spec) // without a spec there is no name
	return spec.Class.Name
}

// serve leaves out webhook.Admission, which decodes all of the request and makes a logger for each.
func serve(judge func(context.Context, *request, *response)) http.Handler {
	return http.HandlerFunc(func(writer http.ResponseWriter, call *http.Request) {
		body := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(body)
		body.Reset()
		var review struct {
			Request request `json:"request"`
		}
		_, err := body.ReadFrom(http.MaxBytesReader(writer, call.Body, maxBody))
		if err == nil {
			err = json.Unmarshal(body.Bytes(), &review, lenient)
		}
		if err != nil {
			http.Error(writer, err.Error(), http.StatusBadRequest)
			return
		}
		reply := answer{"admission.k8s.io/v1", "AdmissionReview", response{UID: review.Request.UID, Allowed: true}}
		judge(call.Context(), &review.Request, &reply.Response)
		writer.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(writer, &reply) // the caller has gone
	})
}
