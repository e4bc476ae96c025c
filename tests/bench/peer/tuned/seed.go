package main

import (
	"context"
	"log"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
)

const accessSecret = "shoot-access-mcm-keeper"

// seed gives each shoot a cluster with a cache of its Nodes, as a provider of multicluster-runtime does. It knows the
// shoots by their access Secrets at its start, and reads no Cluster.
type seed struct {
	manager ctrl.Manager
}

func (s *seed) engage(ctx context.Context, access *corev1.Secret) (cluster.Cluster, error) {
	config := &rest.Config{
		Host:            strings.ReplaceAll(*shootServer, "{namespace}", access.Namespace),
		BearerToken:     string(access.Data["token"]),
		TLSClientConfig: rest.TLSClientConfig{CAData: access.Data["bundle.crt"]},
		// The benchmark's proxy passes on neither protobuf nor gzip.
		ContentConfig:      rest.ContentConfig{ContentType: runtime.ContentTypeJSON},
		DisableCompression: true,
	}
	shoot, err := cluster.New(config, func(options *cluster.Options) {
		options.Scheme = s.manager.GetScheme()
		options.Cache = cache.Options{DefaultTransform: slim}
	})
	if err != nil {
		return nil, err
	}
	go func() { check(shoot.Start(ctx)) }()
	shoot.GetCache().WaitForCacheSync(ctx)
	return shoot, nil
}

// Start connects to one shoot at a time, which keeps the peak low.
func (s *seed) Start(ctx context.Context) error {
	var secrets corev1.SecretList
	if err := s.manager.GetCache().List(ctx, &secrets); err != nil {
		return err
	}
	count := 0
	for _, access := range secrets.Items {
		shoot, err := s.engage(ctx, &access)
		if err != nil {
			return err
		}
		var nodes corev1.NodeList
		if err := shoot.GetCache().List(ctx, &nodes); err != nil {
			return err
		}
		count += len(nodes.Items)
	}
	log.Printf("Watching %d Nodes in %d shoots", count, len(secrets.Items))
	return nil
}
