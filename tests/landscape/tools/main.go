// Runs parts of Gardener that come as packages, and that no program to be had contains.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/gardener/gardener/pkg/client/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// A part gets the seed's name, or the namespace of a shoot.
type part func(ctx context.Context, garden, seed *rest.Config, name string) error

var parts = map[string]part{"install-extensions": installExtensions, "run-workers": runWorkers, "save-state": saveState}

func newSeedManager(seed *rest.Config) (manager.Manager, error) {
	return manager.New(seed, manager.Options{Scheme: kubernetes.SeedScheme, Metrics: server.Options{BindAddress: "0"}})
}

func run(gardenPath, seedPath string, arguments []string) error {
	if len(arguments) != 2 || parts[arguments[0]] == nil {
		return fmt.Errorf("usage: parts --garden=KUBECONFIG --seed=KUBECONFIG PART NAME")
	}
	garden, err := clientcmd.BuildConfigFromFlags("", gardenPath)
	if err != nil {
		return err
	}
	seed, err := clientcmd.BuildConfigFromFlags("", seedPath)
	if err != nil {
		return err
	}
	garden.QPS, seed.QPS = -1, -1
	return parts[arguments[0]](signals.SetupSignalHandler(), garden, seed, arguments[1])
}

func main() {
	garden, seed := flag.String("garden", "", "its kubeconfig"), flag.String("seed", "", "its kubeconfig")
	flag.Parse()
	log.SetLogger(zap.New())
	if err := run(*garden, *seed, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
