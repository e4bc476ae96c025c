package main

import (
	"context"
	"fmt"

	extensions "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	"github.com/gardener/gardener/extensions/pkg/controller/worker/genericactuator"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	mcm "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// delegate is what a cloud's extension adds to the generic actuator, here for the provider of tests/interop.
type delegate struct {
	client client.Client
	worker *extensionsv1alpha1.Worker
}

func (d delegate) WorkerDelegate(_ context.Context, worker *extensionsv1alpha1.Worker,
	_ *extensions.Cluster) (genericactuator.WorkerDelegate, error) {
	return delegate{d.client, worker}, nil
}

func className(pool extensionsv1alpha1.WorkerPool) string {
	return pool.Name + "-" + pool.MachineImage.Version
}

func (d delegate) deployClass(ctx context.Context, pool extensionsv1alpha1.WorkerPool) error {
	meta := metav1.ObjectMeta{Namespace: d.worker.Namespace, Name: className(pool)}
	secret, class := &corev1.Secret{ObjectMeta: meta}, &mcm.MachineClass{ObjectMeta: meta}
	_, err := controllerutil.CreateOrUpdate(ctx, d.client, secret, func() error {
		secret.Labels = map[string]string{"gardener.cloud/purpose": "machineclass"}
		secret.Data = map[string][]byte{"userData": []byte("boot")}
		return nil
	})
	if err != nil {
		return err
	}
	_, err = controllerutil.CreateOrUpdate(ctx, d.client, class, func() error {
		class.Provider = d.worker.Spec.Type
		class.ProviderSpec.Raw = fmt.Appendf(nil, `{"image":%q,"region":%q}`, pool.MachineImage.Version, d.worker.Spec.Region)
		class.SecretRef = &corev1.SecretReference{Namespace: meta.Namespace, Name: meta.Name}
		class.CredentialsSecretRef = &d.worker.Spec.SecretRef
		capacity := corev1.ResourceList{"cpu": resource.MustParse("2"), "gpu": resource.MustParse("0"),
			"memory": resource.MustParse("8Gi")}
		class.NodeTemplate = &mcm.NodeTemplate{Capacity: capacity, InstanceType: pool.MachineType,
			Region: d.worker.Spec.Region, Zone: "z"}
		return nil
	})
	return err
}

func (d delegate) DeployMachineClasses(ctx context.Context) error {
	for _, pool := range d.worker.Spec.Pools {
		if err := d.deployClass(ctx, pool); err != nil {
			return err
		}
	}
	return nil
}

func (d delegate) GenerateMachineDeployments(context.Context) (worker.MachineDeployments, error) {
	var all worker.MachineDeployments
	for _, pool := range d.worker.Spec.Pools {
		pace := mcm.UpdateConfiguration{MaxSurge: &pool.MaxSurge, MaxUnavailable: &pool.MaxUnavailable}
		strategy := mcm.MachineDeploymentStrategy{Type: mcm.RollingUpdateMachineDeploymentStrategyType,
			RollingUpdate: &mcm.RollingUpdateMachineDeployment{UpdateConfiguration: pace}}
		all = append(all, worker.MachineDeployment{Name: d.worker.Namespace + "-" + pool.Name, PoolName: pool.Name,
			ClassName: className(pool), SecretName: className(pool), Minimum: pool.Minimum, Maximum: pool.Maximum,
			Strategy: strategy})
	}
	return all, nil
}

func (delegate) UpdateMachineImagesStatus(context.Context) error { return nil }
func (delegate) PreReconcileHook(context.Context) error          { return nil }
func (delegate) PostReconcileHook(context.Context) error         { return nil }
func (delegate) PreDeleteHook(context.Context) error             { return nil }
func (delegate) PostDeleteHook(context.Context) error            { return nil }

// runWorkers runs the controller for Workers of that type, with the actuator that all clouds' extensions share.
func runWorkers(ctx context.Context, gardenConfig, seed *rest.Config, providerType string) error {
	mgr, err := newSeedManager(seed)
	if err != nil {
		return err
	}
	garden, err := cluster.New(gardenConfig, func(options *cluster.Options) { options.Scheme = kubernetes.GardenScheme })
	if err != nil {
		return err
	}
	actuator := genericactuator.NewActuator(mgr, garden, delegate{client: mgr.GetClient()}, nil)
	arguments := worker.AddArgs{Actuator: actuator, Predicates: worker.DefaultPredicates(ctx, mgr, false), Type: providerType}
	if err := worker.Add(ctx, mgr, arguments); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
