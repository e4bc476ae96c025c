// Command tuned is the benchmark's second yardstick: the peer as a team would write it that cares about cost. Its
// caches keep only the fields in use and are filled by streaming, it decodes only what it needs of a review, and it
// builds its patches directly. GOMEMLIMIT comes from the environment. It has no reconcile loop.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"os"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

var (
	namespace   = flag.String("namespace", "default", "namespace of the Machines")
	shootServer = flag.String("shoot-server", "", "serve a whole seed; the URL of a shoot, with {namespace}")
	certDir     = flag.String("cert-dir", "", "directory of tls.crt and tls.key")
	port        = flag.Int("webhook-port", 9443, "port for reviews, on loopback")
	probes      = flag.String("probe-address", "127.0.0.1:8081", "address for /readyz")
	metricsAt   = flag.String("metrics-address", "127.0.0.1:8080", "address for /metrics")
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func cacheOptions() cache.Options {
	options := cache.Options{DefaultTransform: slim, DefaultUnsafeDisableDeepCopy: new(true)}
	if *shootServer == "" {
		options.DefaultNamespaces = map[string]cache.Config{*namespace: {}}
	} else {
		options.ByObject = map[client.Object]cache.ByObject{
			&corev1.Secret{}: {Field: fields.OneTermEqualSelector("metadata.name", accessSecret)},
		}
	}
	return options
}

func main() {
	flag.Parse()
	check(os.Setenv("KUBE_FEATURE_WatchListClient", "true")) // else a whole list is decoded before any is transformed
	ctrl.SetLogger(zap.New())
	ctx := ctrl.SetupSignalHandler()
	scheme := runtime.NewScheme()
	check(corev1.AddToScheme(scheme))
	check(v1alpha1.AddToScheme(scheme))

	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme:                 scheme,
		Cache:                  cacheOptions(),
		Metrics:                metrics.Options{BindAddress: *metricsAt},
		HealthProbeBindAddress: *probes,
		WebhookServer:          webhook.NewServer(webhook.Options{Host: "127.0.0.1", Port: *port, CertDir: *certDir}),
	})
	check(err)
	check(manager.GetFieldIndexer().IndexField(ctx, &v1alpha1.Machine{}, byClass, func(object client.Object) []string {
		return []string{object.(*v1alpha1.Machine).Spec.Class.Name}
	}))
	_, err = manager.GetCache().GetInformer(ctx, &v1alpha1.MachineClass{})
	check(err)
	if *shootServer == "" {
		_, err = manager.GetCache().GetInformer(ctx, &corev1.Node{})
	} else {
		for _, pool := range []client.Object{&v1alpha1.MachineSet{}, &v1alpha1.MachineDeployment{}} {
			_, err = manager.GetCache().GetInformer(ctx, pool)
			check(err)
		}
		err = manager.Add(&seed{manager: manager})
	}
	check(err)
	check(manager.AddReadyzCheck("cache", func(request *http.Request) error {
		if !manager.GetCache().WaitForCacheSync(request.Context()) {
			return context.Canceled
		}
		return nil
	}))

	rules := reviewer{cache: manager.GetCache()}
	manager.GetWebhookServer().Register("/mutate", serve(rules.mutate))
	manager.GetWebhookServer().Register("/validate", serve(rules.validate))
	check(manager.Start(ctx))
}
