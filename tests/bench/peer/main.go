// Command peer is the benchmark's yardstick: mcm-keeper's stamping and validation as a controller-runtime
// manager, with the usual cache of Machines, MachineClasses and Nodes. It has no reconcile loop.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

var (
	namespace = flag.String("namespace", "default", "namespace of the Machines")
	certDir   = flag.String("cert-dir", "", "directory of tls.crt and tls.key")
	port      = flag.Int("webhook-port", 9443, "port for reviews, on loopback")
	probes    = flag.String("probe-address", "127.0.0.1:8081", "address for /readyz")
	metricsAt = flag.String("metrics-address", "127.0.0.1:8080", "address for /metrics")
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	flag.Parse()
	ctrl.SetLogger(zap.New())
	ctx := ctrl.SetupSignalHandler()
	scheme := runtime.NewScheme()
	check(corev1.AddToScheme(scheme))
	check(v1alpha1.AddToScheme(scheme))

	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme:                 scheme,
		Cache:                  cache.Options{DefaultNamespaces: map[string]cache.Config{*namespace: {}}},
		Metrics:                metrics.Options{BindAddress: *metricsAt},
		HealthProbeBindAddress: *probes,
		WebhookServer:          webhook.NewServer(webhook.Options{Host: "127.0.0.1", Port: *port, CertDir: *certDir}),
	})
	check(err)
	check(manager.GetFieldIndexer().IndexField(ctx, &v1alpha1.Machine{}, byClass, func(object client.Object) []string {
		return []string{object.(*v1alpha1.Machine).Spec.Class.Name}
	}))
	for _, kind := range []client.Object{&v1alpha1.MachineClass{}, &corev1.Node{}} {
		_, err := manager.GetCache().GetInformer(ctx, kind)
		check(err)
	}
	check(manager.AddReadyzCheck("cache", func(request *http.Request) error {
		if !manager.GetCache().WaitForCacheSync(request.Context()) {
			return context.Canceled
		}
		return nil
	}))

	rules := reviewer{cache: manager.GetCache(), decoder: admission.NewDecoder(scheme)}
	manager.GetWebhookServer().Register("/mutate", &webhook.Admission{Handler: admission.HandlerFunc(rules.mutate)})
	manager.GetWebhookServer().Register("/validate", &webhook.Admission{Handler: admission.HandlerFunc(rules.validate)})
	check(manager.Start(ctx))
}
