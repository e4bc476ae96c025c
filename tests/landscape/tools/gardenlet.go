package main

import (
	"context"

	"github.com/gardener/gardener/pkg/api/indexer"
	configv1alpha1 "github.com/gardener/gardener/pkg/apis/config/gardenlet/v1alpha1"
	"github.com/gardener/gardener/pkg/apis/core"
	corev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/gardenlet/controller/controllerinstallation"
	"github.com/gardener/gardener/pkg/gardenlet/features"
	"github.com/gardener/gardener/pkg/utils/gardener/shootstate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
)

// installExtensions runs gardenlet's three controllers for ControllerInstallations.
func installExtensions(ctx context.Context, gardenConfig, seed *rest.Config, seedName string) error {
	features.RegisterFeatureGates()
	mgr, err := newSeedManager(seed)
	if err != nil {
		return err
	}
	garden, err := cluster.New(gardenConfig, func(options *cluster.Options) {
		options.Scheme = kubernetes.GardenScheme
		options.Cache.ByObject = map[client.Object]cache.ByObject{
			&corev1beta1.ControllerInstallation{}: {Field: fields.OneTermEqualSelector(core.SeedRefName, seedName)},
		}
	})
	if err != nil {
		return err
	}
	if err := indexer.AddControllerInstallationRegistrationRefName(ctx, garden.GetFieldIndexer()); err != nil {
		return err
	}
	if err := indexer.AddControllerInstallationSeedRefName(ctx, garden.GetFieldIndexer()); err != nil {
		return err
	}
	if err := mgr.Add(garden); err != nil {
		return err
	}
	clients, err := kubernetes.NewWithConfig(kubernetes.WithRESTConfig(seed), kubernetes.WithDisabledCachedClient(),
		kubernetes.WithClientOptions(client.Options{Scheme: kubernetes.SeedScheme}))
	if err != nil {
		return err
	}
	var config configv1alpha1.GardenletConfiguration
	configv1alpha1.SetObjectDefaults_GardenletConfiguration(&config)
	identity := &corev1beta1.Gardener{Name: "gardenlet", Version: "v1.155.2"}
	err = controllerinstallation.AddToManager(ctx, mgr, garden, mgr, clients, config, identity, "garden", false, nil,
		seedName, "garden")
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// saveState is gardenlet's step of a migration that puts the Machines into the ShootState.
func saveState(ctx context.Context, gardenConfig, seedConfig *rest.Config, namespace string) error {
	garden, err := client.New(gardenConfig, client.Options{Scheme: kubernetes.GardenScheme})
	if err != nil {
		return err
	}
	seed, err := client.New(seedConfig, client.Options{Scheme: kubernetes.SeedScheme})
	if err != nil {
		return err
	}
	shoot := &corev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: "garden", Name: namespace}}
	return shootstate.Deploy(ctx, clock.RealClock{}, garden, seed, shoot, namespace, true)
}
